import importlib
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("name", "options", "printed"),
    [
        ("paper_separation", [], "true parameters known"),
        ("paper_expert_borda", ["--step", "40"], "the mixture's own consensus"),
        ("paper_added_noise", [], "simulated stand-in: 98 voters and 196 random ones"),
    ],
)
def test_an_experiment_prints_its_table_and_draws_its_figure(
    name, options, printed, tmp_path, monkeypatch, capsys
):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", [name, "--trials", "1", "--out", str(tmp_path), *options])
    script = importlib.import_module(name)
    monkeypatch.setattr(script, "EXPERT_DISTANCES", [48], raising=False)
    script.main()
    assert printed in capsys.readouterr().out
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
