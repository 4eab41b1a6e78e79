"""Every model of the catalog is held to what its `Support` declares."""

import inspect
import pickle

import pytest

import rankmix as rx
from rankmix.errors import for_shell
from rankmix.models.catalog import CATALOG

ITEMS = ["tea", "milk", "cola", "juice"]
LISTS = rx.Mallows(ITEMS, 0.5).sample(60, seed=1).to_lists()
TIED = [[{a, b}, *rest] if row % 3 else [a, b, *rest] for row, (a, b, *rest) in enumerate(LISTS)]
SHAPES = {
    "complete": (LISTS, "below", []),
    "top-k": ([row[:2] for row in LISTS], "below", ["top_k"]),
    "ties": (TIED, "below", ["ties"]),
    "subsets": ([row[1:] for row in LISTS], "unseen", ["subsets"]),
    "tied subsets": ([row[:-1] for row in TIED], "unseen", ["ties", "subsets"]),
    "scan": (LISTS, "below", ["scans"]),
}
every_model = pytest.mark.parametrize("name", CATALOG)


def data_of(shape, *, break_ties=False, stream=True, **options):
    lists, unlisted, _ = SHAPES[shape]
    data = rx.Rankings.from_lists(lists, **{"unlisted": unlisted} | options)
    if shape == "scan" and stream:
        return rx.scan(data.to_polars().lazy())
    return data.break_ties(seed=0) if break_ties else data


@every_model
@pytest.mark.parametrize("shape", SHAPES)
def test_a_model_fits_what_it_claims_and_its_advice_on_the_rest_works(name, shape):
    entry, data = CATALOG[name], data_of(shape)
    if all(getattr(entry.support, need) for need in SHAPES[shape][2]):
        fit = entry.fit(data)
        assert fit.log_likelihood < 0
        assert fit.order.rows() == [(item, at + 1) for at, item in enumerate(fit.model.consensus)]
        return
    with pytest.raises(rx.RankmixError, match="cannot take") as refusal:
        entry.fit(data)
    for cure in refusal.value.cures:
        options = dict(cure)
        if options.keys() <= entry.options.keys():
            continue  # It names the option at fault.
        advised = CATALOG[options.pop("model", name)]
        assert not advised.support.obstacles(data_of(shape, **options))
    assert refusal.value.cures or "rankmix consensus" in for_shell(refusal.value.message)


@every_model
def test_the_declared_options_are_those_of_fit(name):
    model = CATALOG[name].model
    named = inspect.signature(model.fit).parameters.keys() - {"data", "seed", "options"}
    assert set(model.support.options) == named


@pytest.mark.parametrize("name", [name for name, entry in CATALOG.items() if not entry.options])
def test_a_model_mixes_if_it_claims_to(name):
    family = CATALOG[name].model
    if family.support.mixing:
        assert isinstance(rx.Mixture.fit(LISTS, family, starts=2).model.components[1], family)
    else:
        with pytest.raises(rx.RankmixError, match=r"cannot fit a mixture.*Mallows"):
            rx.Mixture.fit(LISTS, family)


@every_model
def test_a_fit_saves_bootstraps_and_reports(name, tmp_path, monkeypatch):
    # Drawing takes most of a page's time, and test_plots.py does it for every model.
    monkeypatch.setattr("rankmix.present.blocks._svgs", lambda *_: ["", ""])
    fit = CATALOG[name].fit(LISTS)
    fit.model.save(tmp_path / "model.json")
    assert rx.load(tmp_path / "model.json") == fit.model
    intervals = pickle.loads(pickle.dumps(fit.bootstrap(3)))
    assert intervals.items["item"].to_list() == fit.model.consensus
    fit.report(tmp_path / "page.html", bootstrap=intervals, check=False)
    assert f"{fit.model.consensus[0]} comes first" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize("kind", ["bootstrap", "check"])
def test_evidence_is_accepted_only_by_its_own_fit(kind, tmp_path):
    fit = rx.Mallows.fit(LISTS)
    evidence = {kind: getattr(fit, kind)(19)}
    assert evidence[kind].summary() in rx.Mallows.fit(LISTS).summary(**evidence)
    # Twice the voters give the same model, and other intervals.
    for other in (rx.PlackettLuce.fit(LISTS), rx.Mallows.fit(LISTS * 2)):
        with pytest.raises(rx.RankmixError, match="of another fit"):
            other.summary(**evidence)
        with pytest.raises(rx.RankmixError, match="of another fit"):
            other.report(tmp_path / "page.html", **evidence)
