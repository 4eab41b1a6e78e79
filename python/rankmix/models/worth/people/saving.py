"""The voters' scores and the traits' effects, as values that JSON can hold."""

from __future__ import annotations

import base64
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from rankmix._base.types import Array
from rankmix.models.worth.people.panel import Respondents
from rankmix.models.worth.people.sampler import Utilities
from rankmix.models.worth.people.voters import People, are_sampled
from rankmix.models.worth.ratings.result import Ratings
from rankmix.models.worth.traits.coding import Coding
from rankmix.models.worth.traits.effects import TESTS, TraitEffects


def _text(values: Array | None, kind: str = "<f8") -> str | None:
    return None if values is None else base64.b64encode(values.astype(kind).tobytes()).decode()


def _array(text: str | None, *shape: int, kind: str = "<f8") -> Any:
    return None if text is None else np.frombuffer(base64.b64decode(text), kind).reshape(shape)


def encode(ratings: Ratings, columns: Callable[[pl.DataFrame], object]) -> dict[str, Any]:
    """Return the fields. This runs the sampler, unless the panel's places can stand for it."""
    traits, panel = ratings._traits, ratings._panel
    scores = ratings._scores if panel is not None and panel.places is None else None
    return {
        "seed": ratings._seed,
        "is_sampled": are_sampled(ratings),
        "traits": traits
        and {
            "codings": [
                [columns(own.levels.to_frame()), own.centre, own.scale] for own in traits.codings
            ],
            "tests": columns(traits.tests),
            "explained": traits.explained,
            **{
                name: _text(getattr(traits, name)) for name in ("slopes", "covariances", "profiles")
            },
        },
        "panel": panel
        and {
            "voters": columns(panel.voters.to_frame()),
            "weights": _text(panel.weights),
            "is_survey": panel.is_survey,
            "traits": None if panel.traits is None else columns(panel.traits),
            "places": _text(panel.places, "<i4"),
            "screen": panel.screen,
        },
        "scores": scores
        and {
            **{name: _text(getattr(scores, name)) for name in ("means", "errors", "rlh", "cuts")},
            "draws": _text(scores.draws, "<i2"),
            "r_hat": scores.r_hat,
        },
    }


def decode(fields: dict[str, Any], frame: Callable[[Any], pl.DataFrame]) -> dict[str, Any]:
    """Return the arguments of `Ratings` that `encode` wrote. `frame` undoes its `columns`."""
    traits, panel, scores = fields["traits"], fields["panel"], fields["scores"]
    n = (items := frame(fields["items"])).height
    if panel is not None:
        voters = frame(panel["voters"])["voter"]
        panel = Respondents(
            voters,
            _array(panel["weights"], len(voters)).astype(np.float64),
            bool(panel["is_survey"]),
            None if panel["traits"] is None else frame(panel["traits"]),
            _array(panel["places"], len(voters), n, kind="<i4"),
            int(panel["screen"]),
        )
    if scores is not None:
        size = len(panel.voters)
        means, errors = (_array(scores[name], size, n).copy() for name in ("means", "errors"))
        rlh, cuts = (_array(scores[name], size) for name in ("rlh", "cuts"))
        draws = _array(scores["draws"], -1, size, n, kind="<i2").copy()
        scores = Utilities(means, errors, draws, rlh, cuts, float(scores["r_hat"]))
    if traits is not None:
        codings = tuple(
            Coding(frame(levels).to_series(), float(centre), float(scale))
            for levels, centre, scale in traits["codings"]
        )
        q, levels = 1 + sum(own.width for own in codings), sum(len(own.levels) for own in codings)
        traits = TraitEffects(
            codings,
            frame(traits["tests"]).select(*TESTS),
            _array(traits["slopes"], n, q).copy(),
            _array(traits["covariances"], n, q, q).copy(),
            _array(traits["profiles"], 1 + levels, q).copy(),
            items["rating"].to_numpy(),
            float(traits["explained"]),
        )
    people = People(panel, bool(fields["is_sampled"]), scores)
    if people.is_sampled and scores is None and panel.places is None:
        raise ValueError("the voters' scores are missing")
    return {"_seed": int(fields["seed"]), "_traits": traits, "_saved": people}
