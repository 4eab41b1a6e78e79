import numpy as np
import pytest
from scipy.special import ndtr

from rankmix.data.items import MISSING
from rankmix.inference import precision
from rankmix.inference.places import linked_ranges, place_ranges


def law(size=150, fixed=None):
    """Return a sparse law with a few dense rows, and its covariance by a dense inverse."""
    rng = np.random.default_rng(0)
    root = rng.normal(size=(size, size)) * (rng.random((size, size)) < 0.015)
    root[:, :3] = rng.normal(size=(size, 3))
    matrix = root.T @ root + np.eye(size)
    columns, rows = np.nonzero(np.tril(matrix))
    starts = np.searchsorted(columns, np.arange(size + 1)).astype(np.uint32)
    pattern = precision.Pattern(starts, rows.astype(np.uint32))
    covariance = np.linalg.inv(matrix)
    if fixed is not None:
        covariance -= np.outer(covariance @ fixed, covariance @ fixed) / (
            fixed @ covariance @ fixed
        )
    return precision.Information(pattern, matrix[rows, columns]).normal(fixed), covariance


@pytest.mark.parametrize("fixed", [None, np.arange(150.0) % 3])
def test_a_factor_gives_the_entries_of_the_inverse(fixed):
    normal, covariance = law(fixed=fixed)
    pattern = normal.pattern
    assert normal.is_exact
    assert normal.entries == pytest.approx(covariance[pattern.rows, pattern.columns], abs=1e-12)
    assert normal.covariance(np.arange(5, 90)) == pytest.approx(covariance[5:90, 5:90], abs=1e-12)


def test_conjugate_gradients_stand_in_for_a_factor(monkeypatch):
    monkeypatch.setattr(precision, "MOST_WORK", 0.0)
    normal, covariance = law(fixed=np.arange(150.0) % 3)
    assert not normal.is_exact
    assert normal.covariance(np.arange(20)) == pytest.approx(covariance[:20, :20], abs=1e-4)
    (trace,) = normal.traces([precision.Contrasts(np.arange(150), None, 1.0)])
    assert trace == pytest.approx(covariance.trace(), rel=0.1)


@pytest.mark.parametrize(("work", "error"), [(np.inf, 1e-9), (0.0, 0.15)])
def test_many_parameters_get_their_variances_about_their_mean(work, error, monkeypatch):
    for name, value in {"MOST_WORK": work, "MANY": 5, "BUDGET": 6e4}.items():
        monkeypatch.setattr(precision, name, value)
    (normal, covariance), origin = law(), np.arange(140) % 2 / 70
    centre = np.eye(140) - origin
    exact = (centre @ covariance[:140, :140] @ centre.T).diagonal()
    assert np.abs(normal.covariance(np.arange(140), origin) / exact - 1).mean() < error


def test_wide_supernodes_are_inverted_by_panels():
    rng, blocks = np.random.default_rng(0), np.arange(900) // 220
    root = rng.normal(size=(900, 900)) * (np.abs(blocks[:, None] - blocks - 0.5) < 1)
    matrix = root.T @ root + 50 * np.eye(900)
    columns, rows = np.nonzero(np.tril(matrix))
    starts = np.searchsorted(columns, np.arange(901)).astype(np.uint32)
    pattern = precision.Pattern(starts, rows.astype(np.uint32))
    entries = precision.Information(pattern, matrix[rows, columns]).normal().entries
    np.testing.assert_allclose(entries, np.linalg.inv(matrix)[rows, columns], atol=1e-12)


def test_stages_set_the_order_of_elimination_only_if_that_is_cheaper():
    rng, stages = np.random.default_rng(0), np.arange(720) // 60
    root = np.zeros((4_000, 720))
    for row in root:
        rivals = 60 * rng.integers(11) + rng.choice(60, 2, replace=False)
        row[[*rivals, *rivals + 60]] = rng.normal(size=4)
    matrix = root.T @ root + np.eye(720)
    (columns, rows), inverse = np.nonzero(np.tril(matrix)), np.linalg.inv(matrix)
    entries = [own.astype(np.uint32) for own in (np.searchsorted(columns, np.arange(721)), rows)]
    plain, timed, mixed = (
        precision.Pattern(*entries, stages=own) for own in (None, stages, rng.permutation(stages))
    )
    assert timed.elimination.work < plain.elimination.work == mixed.elimination.work
    normal, some = precision.Information(timed, matrix[rows, columns]).normal(), np.r_[719:0:-7]
    np.testing.assert_allclose(normal.entries, inverse[rows, columns], atol=1e-12)
    np.testing.assert_allclose(normal.covariance(some), inverse[np.ix_(some, some)], atol=1e-12)


def test_blocks_that_meet_only_in_a_head_are_eliminated_first():
    rng, size = np.random.default_rng(0), 700
    owners = np.where(rng.random(size) < 0.45, MISSING, rng.integers(30, size=size))
    root = np.zeros((3_000, size))
    for row in root:
        for owner in (MISSING, rng.integers(30)):
            row[rng.choice(np.flatnonzero(owners == owner), 2)] = rng.normal(size=2)
    matrix = root.T @ root + np.eye(size)
    columns, rows = np.nonzero(np.tril(matrix))
    starts = np.searchsorted(columns, np.arange(size + 1))
    pattern = precision.Pattern(*(own.astype(np.uint32) for own in (starts, rows, owners)))
    assert pattern.elimination.work == pytest.approx((owners == MISSING).sum() ** 3 / 3)
    normal = precision.Information(pattern, matrix[rows, columns]).normal()
    inverse = np.linalg.inv(matrix)
    np.testing.assert_allclose(normal.entries, inverse[rows, columns], atol=1e-12)
    np.testing.assert_allclose(normal.covariance(np.arange(size)), inverse, atol=1e-12)
    head = rng.permutation(np.flatnonzero(owners == MISSING))[:70]
    np.testing.assert_allclose(normal.covariance(head), inverse[np.ix_(head, head)], atol=1e-12)
    np.testing.assert_allclose(normal.solve(root[:7]), root[:7] @ inverse, atol=1e-12)
    assert pattern.elimination.factor(-matrix[rows, columns]) is None


def test_chains_get_their_exact_covariance_without_a_factor(monkeypatch):
    monkeypatch.setattr(precision, "MOST_WORK", 0.0)
    order = np.random.default_rng(0).permutation(40).reshape(4, 10)
    links = np.c_[order[:, 1:].ravel(), order[:, :-1].ravel()]
    pattern, matrix = precision.Pattern.of(40, links), np.diag(np.linspace(2.1, 3.0, 40))
    matrix[tuple(links.T)] = matrix[tuple(links.T[::-1])] = -1.0
    normal = precision.Information(pattern, matrix[pattern.rows, pattern.columns]).normal()
    assert normal.entries == pytest.approx(np.linalg.inv(matrix)[pattern.rows, pattern.columns])


def test_the_chance_of_being_first_is_the_normal_laws():
    covariance = np.array([[1.0, 0.9], [0.9, 1.0]])
    joint, apart = (place_ranges(np.array([1.0, 0.0]), c, 0.95) for c in (covariance, np.ones(2)))
    assert joint.p_best[0] == pytest.approx(ndtr(1 / 0.2**0.5), abs=0.005)
    assert apart.p_best[0] == pytest.approx(ndtr(1 / 2**0.5), abs=0.02)
    assert (joint.high.tolist(), apart.high.tolist()) == ([1, 2], [2, 2])


def test_sets_that_nothing_links_can_fall_on_either_side():
    found = linked_ranges(np.arange(5.0)[::-1], np.full(5, 1e-4), 0.95, np.array([0, 1, 0, 0, 1]))
    assert list(zip(found.low, found.high, strict=True)) == [(1, 3), (1, 4), (2, 4), (3, 5), (2, 5)]
