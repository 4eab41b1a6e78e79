"""Public data sets and reference values, which are kept outside the repository."""

import json
import os
from pathlib import Path

import polars as pl
import pytest

import rankmix as rx

ROOT = Path(os.environ.get("RANKMIX_DATA", Path(__file__).parents[2] / "shared" / "data"))

needs_data = pytest.mark.skipif(not ROOT.is_dir(), reason="RANKMIX_DATA is absent")


def reference():
    """Return the reference values, or nothing to parametrize over where the data is absent."""
    return json.loads((ROOT / "reference.json").read_text()) if ROOT.is_dir() else {"fits": {}}


def peers(name):
    """Return what another package gave, for a key of ``peers.json``."""
    return json.loads((ROOT / "peers.json").read_text())[name]


def reference_fits(model):
    """Return a pytest parameter (data set, values) for each reference fit of a model."""
    fits = reference()["fits"].items()
    return [pytest.param(name, values[model], id=name) for name, values in fits if model in values]


def classic(name, **options):
    frame = pl.read_csv(ROOT / "classic" / f"{name}.csv", infer_schema=False)
    return rx.Rankings.from_places(frame, weight="count", **options)
