"""Fuzz `rankmix.load`: any file gives a model that saves and loads again, or a `RankmixError`.

    pip install atheris
    python fuzz/load_model.py -max_total_time=60 -len_control=0

Random bytes seldom get past the JSON parser, so most inputs are used to graft values into the
saved models in tests/saved_models.
"""

import json
import sys
import tempfile
from pathlib import Path

import atheris
import numpy  # noqa: F401, imported first so that it is not instrumented
import polars  # noqa: F401

with atheris.instrument_imports(include=["rankmix"]):
    import rankmix as rx

SEEDS = [
    path.read_bytes()
    for path in sorted((Path(__file__).parents[1] / "tests" / "saved_models").glob("*/*.json"))
]
ODD = [None, True, 0, -1, 1, 2**63, 10**400, 1e308, -1e308, 5e-324, "inf", "-inf", "", "\ud800"]
ODD += [[], {}, [[]], {"label": "inf"}, {"keys": [], "values": []}, {"model": "Mixture"}]


def slots(value):
    """Yield every container and key in a JSON value."""
    if isinstance(value, list | dict):
        for key in range(len(value)) if isinstance(value, list) else value:
            yield value, key
            yield from slots(value[key])


def grafted(source, seed):
    document = json.loads(seed)
    for _ in range(source.ConsumeIntInRange(1, 3)):
        container, key = source.PickValueInList(list(slots(document)))
        donor, donor_key = source.PickValueInList(
            list(slots(json.loads(source.PickValueInList(SEEDS))))
        )
        odd = json.loads(json.dumps(source.PickValueInList(ODD)))
        container[key] = source.PickValueInList([odd, donor[donor_key], source.ConsumeFloat()])
        if not source.ConsumeIntInRange(0, 7):
            del container[key]
    return json.dumps(document).encode()


def spliced(source, seed):
    start = source.ConsumeIntInRange(0, len(seed))
    end = source.ConsumeIntInRange(start, len(seed))
    return seed[:start] + source.ConsumeBytes(source.remaining_bytes()) + seed[end:]


def try_one(path, data):
    source = atheris.FuzzedDataProvider(data)
    mutate = grafted if source.ConsumeIntInRange(0, 3) else spliced
    path.write_bytes(mutate(source, source.PickValueInList(SEEDS)))
    try:
        model = rx.load(path)
    except rx.RankmixError:
        return
    model.save(path)
    assert rx.load(path) == model


def main():
    with tempfile.TemporaryDirectory() as folder:
        atheris.Setup(sys.argv, lambda data: try_one(Path(folder) / "model.json", data))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
