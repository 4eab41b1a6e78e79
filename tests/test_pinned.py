"""What each model prints and draws, held to stored copies so that no change to it goes unseen.

After a change that is meant, run `python tests/test_pinned.py NAME...` and read the diff.
"""

import io
import json
import sys
import tempfile
from contextlib import redirect_stdout, suppress
from pathlib import Path

import pytest

import rankmix as rx
from rankmix.cli import main
from rankmix.models.catalog import CATALOG

PINNED = Path(__file__).parent / "pinned"
ITEMS = ["tea", "coffee", "milk", "cola", "juice"]
POLLS = {
    "experts": rx.ConcentricMallows(ITEMS, [2.0, 0.2], [0.4, 0.6]),
    "camps": rx.Mixture([rx.Mallows(ITEMS, 1.2), rx.Mallows(ITEMS[::-1], 1.0)], [0.6, 0.4]),
    "alike": rx.Mallows(ITEMS, 0.6),
}
FITS = {name: ("camps" if "mixture" in name else "experts", name) for name in CATALOG}
FITS |= {"concentric-camps": ("camps", "concentric"), "concentric-alike": ("alike", "concentric")}
COMMANDS = {
    "intervals": ["fit", "--bootstrap", "40", "--check", "19"],
    "borda": ["consensus"],
    "kemeny": ["consensus", "--method", "kemeny"],
    "compare": ["compare", "--models", "mallows,plackett-luce"],
}
SAVED = sorted((Path(__file__).parent / "saved_models" / "version_1").glob("*.json"))


def command_json(poll, command, *flags):
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()) as printed:
        path = Path(folder, "poll.csv")
        rx.write(POLLS[poll].sample(400, seed=1), path)
        with suppress(SystemExit):
            main([command, str(path), "--json", *flags])
    document = json.loads(printed.getvalue())
    del document["data"]["notes"]
    return document


def observe(name):
    if name == "draws":
        models = {path.stem: rx.load(path) for path in SAVED}
        return {
            f"{stem}, k={k}": [str(row) for row in model.sample(5, k=k, seed=7).to_lists()]
            for stem, model in models.items()
            for k in (None, 2)
        }
    if name in COMMANDS:
        return {"json": command_json("experts", *COMMANDS[name])}
    poll, model = FITS[name]
    summary = CATALOG[model].fit(POLLS[poll].sample(400, seed=1)).summary()
    return {"summary": summary.split("\n"), "json": command_json(poll, "fit", "--model", model)}


def assert_holds(found, pinned, where):
    """Fields may be added, and an optimiser's last digits may move."""
    if isinstance(pinned, dict):
        for key, value in pinned.items():
            assert_holds(found[key], value, f"{where}.{key}")
    elif isinstance(pinned, list):
        assert len(found) == len(pinned), (where, found)
        for index, (ours, theirs) in enumerate(zip(found, pinned, strict=True)):
            assert_holds(ours, theirs, f"{where}[{index}]")
    else:
        close = pytest.approx(pinned, rel=1e-6, abs=1e-4) if isinstance(pinned, float) else pinned
        assert found == close, where


@pytest.mark.parametrize("path", sorted(PINNED.glob("*.json")), ids=lambda path: path.stem)
def test_output_is_as_pinned(path):
    assert_holds(observe(path.stem), json.loads(path.read_text(encoding="utf-8")), path.stem)


if __name__ == "__main__":
    for name in sys.argv[1:] or [*FITS, *COMMANDS, "draws"]:
        text = json.dumps(observe(name), indent=1, ensure_ascii=False)
        (PINNED / f"{name}.json").write_text(text + "\n", encoding="utf-8")
