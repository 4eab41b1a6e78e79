import io
import os
import subprocess
import sys
from itertools import pairwise, permutations

import numpy as np
import polars as pl
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import rankmix as rx
from rankmix.plot import canvas

HOSTILE = ["<script>", "[/bold]", "$x^{$", "=1+1", "$5 or $6"]


@pytest.fixture
def ax():
    return Figure(figsize=(7, 5), layout="constrained").subplots()


def row_labels(ax):
    ax.figure.savefig(io.BytesIO(), format="png", dpi=ax.figure.dpi)
    return ax.get_yticklabels()


@pytest.mark.parametrize(
    ("model", "tolerance"),
    [
        (rx.Mallows([2, 0, 3, 1], 0.7), 1e-12),
        # Four standard errors of a share of 4,000 draws.
        (rx.PlackettLuce({"b": 2.0, "d": 1.0, "a": 0.5, "c": 0.0}), 0.032),
    ],
)
def test_the_heat_map_holds_the_enumerated_marginals(model, tolerance, ax):
    orders = list(map(list, permutations(model.consensus)))
    expected = np.zeros((4, 4))
    for order, chance in zip(orders, np.exp(model.log_prob(orders)), strict=True):
        expected[range(4), [order.index(item) for item in model.consensus]] += chance
    assert rx.plot.consensus(model, ax=ax) is ax
    np.testing.assert_allclose(ax.images[0].get_array(), expected, atol=tolerance)
    assert ("draws" in ax.get_xlabel()) == (tolerance > 1e-6)


def test_intervals_span_the_bootstrap_places(ax):
    fit = rx.Mallows.fit(rx.Mallows(list("abcde"), 0.3).sample(25, seed=1))
    bootstrap = fit.bootstrap(40)
    rx.plot.consensus(fit, bootstrap=bootstrap, ax=ax)
    spans = [tuple(np.round(line[:, 0]) + 1) for line in ax.collections[0].get_segments()]
    assert spans == bootstrap.items.select("place_low", "place_high").rows()
    with pytest.raises(rx.RankmixError, match="not this fit's"):
        rx.plot.consensus(rx.Mallows(list("xyz"), 1.0), bootstrap=bootstrap, ax=ax)


def test_pairwise_shares_count_only_those_who_order_the_pair(ax):
    data = rx.Rankings.from_lists(
        [["b", "a"], ["a", "b"], ["a", "c"]], weight=[3, 1, 3], unlisted="unseen"
    )
    rx.plot.pairwise(data, ax=ax)
    assert [label.get_text() for label in row_labels(ax)] == ["1. b", "2. a", "3. c"]
    expected = [[np.nan, 0.75, np.nan], [0.25, np.nan, 1], [np.nan, 0, np.nan]]
    np.testing.assert_array_equal(ax.images[0].get_array().filled(np.nan), expected)


@pytest.mark.parametrize("is_mixed", [False, True])
def test_the_components_add_up_to_the_voters(is_mixed, ax):
    model = rx.ConcentricMallows(list("abcdefg"), [1.5, 0.1], [0.3, 0.7])
    lists = model.sample(6000, seed=1).to_lists()
    lists = [row[: 2 + index % 5] if is_mixed else row for index, row in enumerate(lists)]
    fit = rx.ConcentricMallows.fit(lists)
    rx.plot.distances(fit, ax=ax)
    bars = [bar.get_height() for bar in ax.patches]
    total, *parts = (line.get_ydata() for line in ax.lines)
    assert sum(bars) == pytest.approx(1)
    np.testing.assert_allclose(total, bars, atol=0.02)
    np.testing.assert_allclose(np.sum(parts, axis=1), fit.model.weights)
    assert ax.get_xlabel().startswith("Share" if is_mixed else "Pairs")


def test_one_population_gets_no_curve_of_experts(ax):
    fit = rx.ConcentricMallows.fit(rx.Mallows(list("abcde"), 0.5).sample(200, seed=1))
    assert [line.get_label() for line in rx.plot.distances(fit, ax=ax).lines] == ["Model"]


def test_comparison_lists_a_model_that_was_not_fitted(ax):
    data = [*rx.Mallows(list("abc"), 1.0).sample(60, seed=1).to_lists(), ["a", {"b", "c"}]]
    table = rx.compare(data, {"$x^{$": "noisy-sort", "one": "mallows", "two": "concentric"})
    rx.plot.comparison(table, ax=ax)
    assert [label.get_text() for label in row_labels(ax)] == [*table["model"][:2], "$x^{$"]
    assert [bar[0].get_xdata()[0] for bar in ax.containers] == list(table["difference"][:2])
    assert [text.get_text() for text in ax.texts] == ["not fitted"]


def test_comparison_lists_a_score_that_does_not_compare_last(ax):
    table = rx.compare(rx.Mallows(list("abc"), 1.0).sample(30, seed=1), {"a": "mallows"})
    other = table.with_columns(model=pl.lit("b"), cv_log_likelihood=-1.0, difference=None)
    rx.plot.comparison(pl.concat([other, table], how="vertical_relaxed"), ax=ax)
    assert [label.get_text() for label in row_labels(ax)] == ["a", "b"]
    assert [text.get_text() for text in ax.texts] == ["does not compare"]


@pytest.mark.parametrize("plot", [rx.plot.consensus, rx.plot.pairwise])
def test_labels_appear_as_typed(plot, ax):
    plot(rx.Mallows.fit([HOSTILE]), ax=ax)
    labels = row_labels(ax)
    assert [label.get_text()[3:] for label in labels] == HOSTILE
    assert not any(label.get_parse_math() for label in labels)


@pytest.mark.parametrize("top", [30, None])
@pytest.mark.parametrize("plot", [rx.plot.consensus, rx.plot.pairwise])
def test_200_long_labels_neither_overlap_nor_squeeze_the_plot(plot, top, ax):
    items = [f"{'A very long answer ' * 10}{index}" for index in range(200)]
    plot(rx.Mallows.fit(rx.Mallows(items, 0.3).sample(20, seed=1)), top=top, ax=ax)
    for labels in (row_labels(ax), ax.get_xticklabels()):
        boxes = [label.get_window_extent() for label in labels]
        assert len(boxes) >= 5
        assert not any(a.overlaps(b) for a, b in pairwise(boxes))
    assert ax.get_position().width > 0.35


def test_bad_arguments_and_a_missing_extra_are_explained(ax, monkeypatch):
    model = rx.Mallows([1, 2], 1.0)
    for plot in (rx.plot.consensus, rx.plot.distances, rx.plot.comparison):
        with pytest.raises(rx.RankmixError, match="give"):
            plot([[1, 2]], ax=ax)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(rx.RankmixError, match=r'pip install "\.\[plot\]"'):
        rx.plot.consensus(model)


def test_importing_and_notebook_displays_load_no_heavy_package():
    script = (
        "import sys, rankmix as rx; rx.plot.consensus; fit = rx.Mallows.fit([[1, 2]]);"
        "[shown._repr_html_() for shown in (fit, fit.model, fit.data)];"
        "print({'matplotlib', 'jinja2', 'typer', 'rich'} & set(sys.modules))"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=environment).strip() == b"set()"
    )


@pytest.mark.parametrize("draw", [rx.plot.consensus, rx.plot.pairwise, rx.plot.distances])
@pytest.mark.parametrize("names", [range(40), [f"{i} {'W' * 4 * i}" for i in range(9)]])
def test_a_resized_plot_says_what_a_new_one_does_and_fits_its_figure(draw, names):
    fit = rx.Mallows.fit(rx.Mallows(names, 0.3).sample(50, seed=0))
    resized, new = (draw(fit, ax=Figure(figsize=(width, 8)).subplots()) for width in (8, 4.3))
    renderer = FigureCanvasAgg(resized.figure).get_renderer()
    canvas.lay_out(resized, renderer)
    canvas.resize(resized, 4.3)

    def words(ax):
        return [
            text.get_text() for text in (*ax.get_xticklabels(), *ax.get_yticklabels(), *ax.texts)
        ]

    assert words(resized) == words(new)
    canvas.lay_out(resized, renderer)
    resized.figure.draw(renderer)
    for text in (*resized.texts, *resized.get_yticklabels()[1:-1], resized.xaxis.label):
        corners = text.get_window_extent(renderer).corners()
        assert resized.figure.bbox.count_contains(corners) == 4, text


def test_each_share_on_the_scale_stands_beside_its_colour(ax):
    rx.plot.consensus(rx.Mallows(range(30), 0.4), ax=ax)
    cells, scale = ax.images[0], ax.artists[0]
    marks = [text for text in ax.texts if text.get_text().endswith("%")]
    assert len(marks) > 2
    for mark in marks:
        colour = cells.to_rgba(float(mark.get_text()[:-1]) / 100)
        np.testing.assert_allclose(scale.cmap(float(mark.get_position()[1])), colour, atol=0.01)
