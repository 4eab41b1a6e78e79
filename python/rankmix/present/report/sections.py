"""What the order is, how well the model fits and how the data was read, in plain words."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import polars as pl

import rankmix as rx
from rankmix._base.text import cell, counted, number, percent, shared_notes, shortened, visible
from rankmix.io import subsets
from rankmix.plot import canvas, matrices
from rankmix.present.notebook import first_rows
from rankmix.present.report.blocks import Block, Picture, Section, Table, Text
from rankmix.present.report.evidence import LeftOut

TABLE_ROWS = 500
PLOT_ROWS = 25
#: A check of fit with a lower p-value rejects the model.
SIGNIFICANCE = 0.05


def cautions(fit: rx.Fit[rx.Model]) -> list[str]:
    """Return what a reader must know before believing the rest."""
    rough = ["The search did not converge, so treat these figures as rough."]
    doubts = [subsets.NOTE] * (subsets.NOTE in fit.data.notes)
    return rough * (not fit.converged) + doubts + list(fit.notes)


def order(fit: rx.Fit[rx.Model], given: rx.Bootstrap | LeftOut) -> Section:
    """Say what the consensus is, and how sure its places are."""
    consensus = fit.model.consensus
    first, *next_two = (shortened(item, 80) for item in consensus[:3])
    answer = f"{first} comes first" + f", then {' and '.join(next_two)}" * bool(next_two) + "."
    blocks: list[Block] = []
    if isinstance(fit.model, rx.Mixture) and len(fit.model.components) > 1:
        answer = f"In the largest group, {answer}"
    elif getattr(fit, "second_opinion", None):
        answer = f"Over all the voters, who are divided, {answer}"
    if not fit.n_voters:
        answer = "The data does not say: no voter orders any two items."
    bootstrap = None if isinstance(given, LeftOut) else given
    if isinstance(given, LeftOut):
        blocks.append(Text(f"The intervals for the places were left out {given.why}."))
    else:
        chance = dict(given.top(1).iter_rows()).get(consensus[0], 0.0)
        answer += f" It stays first in {percent(chance)} of resamples of the voters."
        blocks.append(Text(_certainty(given)))
    blocks.append(_order_table(fit, bootstrap))

    height = canvas.height_for(min(len(consensus), PLOT_ROWS))
    if len(consensus) > 1:
        draw = partial(rx.plot.consensus, fit, bootstrap=bootstrap, top=PLOT_ROWS)
        caption = (
            "How much single voters differ. Darker cells are the places where, under the model, "
            "more voters put the item."
        ) + " The line spans the item's plausible places in the consensus." * bool(bootstrap)
        blocks.append(Picture.of(draw, height, caption))
    if 1 < len(consensus) <= matrices.DENSE_ITEMS:
        caption = (
            "From the rankings themselves, with no model. Blue: most voters who order the pair "
            "prefer the row's item. Red above the diagonal is a majority against the consensus."
        )
        blocks.append(Picture.of(partial(rx.plot.pairwise, fit, top=PLOT_ROWS), height, caption))
    return Section("order", "What is the order?", answer, blocks)


def _certainty(bootstrap: rx.Bootstrap) -> str:
    table = bootstrap.items
    settled = int((table["place_low"] == table["place_high"]).sum())
    return (
        f"The model was fitted again to {counted(bootstrap.replicates, 'resample')} of the voters."
        + f" {settled:,} of the {counted(table.height, 'item')} "
        + f"{'has' if settled == 1 else 'have'} a settled place."
        + " The others could be anywhere in their intervals." * (settled < table.height)
        + "".join(f" {note}" for note in bootstrap.notes)
    )


def _order_table(fit: rx.Fit[rx.Model], bootstrap: rx.Bootstrap | None) -> Table:
    data, consensus = fit.data, fit.model.consensus
    items = consensus[:TABLE_ROWS]
    if len(consensus) > TABLE_ROWS and isinstance(data, rx.Rankings):
        last = np.flatnonzero(_listed(data, items)).max(initial=0)
        items = items[: last + 1]  # Those that nobody lists are in no order.
    columns = {"Place": [f"{place:,}" for place in range(1, len(items) + 1)]}
    columns["Item"] = list(map(visible, items))
    bars, captions = {}, []
    if bootstrap is not None:
        spans = bootstrap.items.head(len(items)).select("place_low", "place_high").rows()
        columns[_interval(bootstrap)] = [
            f"{a:,}" if a == b else f"{a:,} to {b:,}" for a, b in spans
        ]
    if isinstance(data, rx.Rankings):
        firsts, listed = _listed(data.top(1), items), _listed(data, items)
        columns["Ranked first by"] = list(map(percent, firsts))
        bars["Ranked first by"] = [0.6 * share / (max(firsts) or 1) for share in firsts]
        if min(listed) < 1 - 1e-9:
            columns["Listed by"] = list(map(percent, listed))
    if 1 < len(consensus) <= matrices.DENSE_ITEMS:
        shares = np.append(np.diag(matrices.win_shares(data, items), 1), np.nan)
        columns["Beats the next"] = ["" if np.isnan(share) else percent(share) for share in shares]
        captions.append(
            "“Beats the next” is the share who prefer the item to the one below it, of the voters "
            "who order the two."
        )
    if len(items) < len(consensus):
        captions.append(f"The other {counted(len(consensus) - len(items), 'item')} are not shown.")
    return Table("The consensus", columns, ("Item",), " ".join(captions), bars)


def _listed(data: rx.Rankings, items: list[Any]) -> list[float]:
    """Return the share of the voters who list each item."""
    weight_of = dict(rx.borda(data).table.select("item", "listed").iter_rows())
    total = float(data.weights.sum())
    return [weight_of[item] / total for item in items]


def _interval(bootstrap: rx.Bootstrap) -> str:
    return f"{100 * bootstrap.level:g}% interval"


def quality(
    fit: rx.Fit[rx.Model],
    bootstrap: rx.Bootstrap | LeftOut,
    check: rx.FitCheck | LeftOut,
    comparison: pl.DataFrame | None,
) -> Section:
    """Say whether the data looks like the model's, and give the model's figures."""
    blocks: list[Block] = []
    if isinstance(check, LeftOut):
        answer = "This was not checked."
        blocks.append(Text(f"The check of fit was left out {check.why}."))
    else:
        answer, explanation = _verdict(check.p_value)
        blocks += [
            Text(" ".join([explanation, *check.notes])),
            *_discrepancies(check.discrepancies.head(5)),
        ]
    blocks += [_parameters(fit, bootstrap), _scores(fit)]
    if comparison is not None:
        blocks += _comparison(comparison)
    return Section("fit", "How well does the model fit?", answer, blocks)


def _verdict(p_value: float) -> tuple[str, str]:
    method = "Data sets were simulated from the model, and compared with the real one. "
    if p_value > SIGNIFICANCE:
        return (
            f"Well enough: the data looks like what the model would produce (p = {p_value:.2g}).",
            method + "The real one does not stand out among them. That is no proof that "
            "the model is right, above all with few voters.",
        )
    return (
        f"Not fully: the data has patterns that the model misses (p = {p_value:.2g}).",
        method + "The real one strays further from the model than chance explains. Many voters "
        "expose even small flaws, so judge by the size of the gaps below.",
    )


def _discrepancies(worst: pl.DataFrame) -> list[Block]:
    columns = {
        "Voters with": list(map(visible, worst["what"])),
        "In the data": [f"{share:.1%}" for share in worst["observed"]],
        "In the model": [f"{share:.1%}" for share in worst["expected"]],
        "Gap": [f"{z:+.1f}" for z in worst["z"]],
    }
    caption = "The gap is in standard errors. Chance alone often makes the largest 2 or 3."
    return [Table("The largest gaps", columns, ("Voters with",), caption)] if worst.height else []


def _parameters(fit: rx.Fit[rx.Model], bootstrap: rx.Bootstrap | LeftOut) -> Table:
    parameters = fit.model.parameters()
    names = list(parameters)[:TABLE_ROWS]
    columns = {
        "Parameter": list(map(visible, names)),
        "Estimate": [number(parameters[name]) for name in names],
    }
    if not isinstance(bootstrap, LeftOut):
        rows = bootstrap.parameters.select("name", "low", "high").iter_rows()
        spans = {
            name: f"{cell(low)} to {cell(high)}" for name, low, high in rows if low is not None
        }
        columns[_interval(bootstrap)] = [spans.get(name, "") for name in names]
    rest = len(parameters) - len(names)
    caption = f"The other {rest:,} are not shown." if rest else ""
    return Table("Parameters", columns, ("Parameter",), caption)


def _scores(fit: rx.Fit[rx.Model]) -> Table:
    error = f" ± {fit.log_likelihood_error:.2g}" if fit.log_likelihood_error else ""
    scores = {
        "Log-likelihood (higher is better)": f"{fit.log_likelihood:,.2f}{error}",
        "AIC (lower is better)": f"{fit.aic:,.2f}",
        "BIC (lower is better)": f"{fit.bic:,.2f}",
        "Free parameters": f"{fit.n_parameters:,}",
    }
    columns = {"Score": list(scores), "Value": list(scores.values())}
    return Table("Scores", columns, ("Score",), "These compare models on the same data only.")


def _comparison(table: pl.DataFrame) -> list[Block]:
    caption = "How well each model predicts rankings that it has not seen. Further right is better."
    fitted = table.drop_nulls("cv_log_likelihood")
    picture = Picture.of(partial(rx.plot.comparison, fitted), 1.4 + 0.3 * len(fitted), caption)
    columns = {
        "Model": list(map(visible, fitted["model"])),
        "Held-out log-likelihood": [f"{score:,.1f}" for score in fitted["cv_log_likelihood"]],
        "BIC": [f"{score:,.1f}" for score in fitted["bic"]],
    }
    notes = shared_notes(table.select("model", "note").drop_nulls().rows())
    return [Table("Models compared", columns, ("Model",), " ".join(notes)), picture]


def reading(fit: rx.Fit[rx.Model]) -> Section:
    """Say how the input was understood, and show its first rows so that a misreading is plain."""
    data = fit.data
    blocks: list[Block] = [Text(note) for note in data.notes]
    if not isinstance(data, rx.Rankings) or data.lengths.min() < data.n_items:
        meaning = {
            "below": "counts as below all that they listed",
            "unseen": "counts as never shown to them, so it neither wins nor loses",
        }
        blocks.append(Text(f"An item that a voter left out {meaning[data.unlisted]}."))
    if isinstance(data, rx.Rankings):
        voters, weights, rankings = zip(*first_rows(data, 5), strict=True)
        columns = {"Voter": voters, "Count": weights, "Ranking, best first": rankings}
        caption = "If these are not what the voters meant, the file was misread."
        blocks.append(Table("The first rows", columns, ("Ranking, best first",), caption))
    answer = f"As {data.describe()}{', streamed in batches' * isinstance(data, rx.Scan)}."
    return Section("data", "How was the data read?", answer, blocks)
