"""The scripts that repeat the paper's experiments, held to the figures that the manual quotes."""

import importlib
import re
import sys
from math import factorial, log
from pathlib import Path

import numpy as np
import pytest

import rankmix as rx

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Return a function that runs a script with other constants, and gives each line's decimals."""

    def run_script(name, options, **constants):
        monkeypatch.syspath_prepend(EXAMPLES)
        monkeypatch.setattr(sys, "argv", [name, "--out", str(tmp_path), *options.split()])
        script = importlib.import_module(name)
        for constant, value in constants.items():
            monkeypatch.setattr(script, constant, value)
        script.main()
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        *lines, _ = capsys.readouterr().out.splitlines()
        return [list(map(float, row)) for line in lines if (row := re.findall(r"-?\d+\.\d", line))]

    return run_script


def test_likelihood_separates_voters_nearly_as_well_as_knowing_the_truth(run):
    ((two_means, likelihood, known),) = run(
        "paper_separation", "--trials 10", EXPERT_DISTANCES=[48], RATIOS=[3]
    )
    # Each is a percentage of 1,000 voters, and the bounds are 3 standard errors.
    assert two_means == pytest.approx(9.8, abs=3)
    assert [likelihood, known] == pytest.approx([2.7, 2.4], abs=1.5)


def test_experts_found_by_likelihood_improve_the_top_of_the_order(run):
    rows = run("paper_expert_borda", "--trials 20 --step 40")
    whole, (borda, *_, by_likelihood, mixture) = zip(*rows, strict=True)
    assert whole == pytest.approx([28.5, 29.0, 28.3, 27.1, 24.5], rel=0.15)
    assert borda == pytest.approx(2.7, rel=0.4)
    assert max(by_likelihood, mixture) < 0.7 * borda


def test_the_fitted_mixture_reaches_the_likelihood_of_the_true_one(run):
    single, two_means, mixture = run("paper_added_noise", "--trials 3", NOISE=np.array([0, 2]))
    truth = rx.ConcentricMallows(range(5), [1.43, 0.0], [1 / 3, 2 / 3])
    entropy = -truth.log_prob(truth.sample(100_000, seed=0)).mean()
    assert mixture[0] == pytest.approx(-294 * entropy, abs=25)
    assert -294 * log(factorial(5)) < single[0] < two_means[0] < mixture[0]
    assert [single[1], mixture[1]] == [0, 0]
