"""The growth table of docs/performance.md: each call with one size ten times larger.

It takes several minutes. Give parts of the names in its first column to run only those.
"""

import signal
import sys
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

import rankmix as rx
from harness import best_time, fresh, print_table, timed_with_memory

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import respondents
from panels import simulate

SIZES = ("voters", "items", "length", "tasks")
#: The seconds after which a call is stopped.
PATIENCE = 15
FOLDER = tempfile.TemporaryDirectory()


@cache
def model_of(items):
    return rx.ConcentricMallows(range(items), [12 / items, 2 / items], [0.4, 0.6])


@cache
def poll(voters, items, length=None):
    """Return top-k lists of experts and others, or complete rankings."""
    return model_of(items).sample(voters, k=length, seed=0)


@cache
def survey(voters, items, length):
    frame = poll(voters, items, length).to_polars().select("ranking")
    frame = frame.with_columns(region=pl.format("region {}", pl.int_range(pl.len()) % 4))
    return rx.Rankings.from_lists(frame, n_items=items, traits=["region"])


@cache
def panel(voters, items, tasks):
    """Return a frame in which `voters` of 40 judges rank each task's items."""
    thetas = np.linspace(0, 8 / items, 40)
    return simulate(thetas, tasks, items=items, voters=voters)[0]


@cache
def tasks_of_a_crowd(**sizes):
    return rx.Rankings.from_lists(panel(**sizes), voter="voter", task="task")


@cache
def subsets(voters, items, length):
    """Return 20 rankings of random subsets from each judge."""
    rng, rows = np.random.default_rng(0), 20 * voters
    shown = np.array([rng.choice(items, length, replace=False) for _ in range(rows)])
    order = np.argsort(-rng.normal(size=items)[shown] - rng.gumbel(size=shown.shape))
    lists = pl.Series(np.take_along_axis(shown, order, axis=1)).arr.to_list()
    frame = pl.DataFrame({"voter": np.arange(rows) % voters, "ranking": lists})
    return rx.Rankings.from_lists(frame, voter="voter", unlisted="unseen")


@cache
def dated_contests(voters, items):
    """Return 20 contests from each judge, over 100 days."""
    frame = subsets(voters, items, 2).to_polars().select("voter", "ranking")
    days = np.arange(len(frame)) * 100 // len(frame)
    return rx.Rankings.from_lists(frame, unlisted="unseen", time=days)


@cache
def screens(voters, items):
    """Return 8 best-worst screens from each respondent, with a trait."""
    rng = np.random.default_rng(0)
    traits = respondents.noise_traits(rng, voters).select("region")
    return respondents.screens(rng, respondents.tastes(rng, voters, items), traits=traits)


@cache
def poll_file(suffix, **sizes):
    path = Path(FOLDER.name, "-".join(map(str, sizes.values())) + suffix)
    rx.write(poll(**sizes), path)
    return path


@cache
def stars(voters, items):
    """Return ratings on a scale of five."""
    rng = np.random.default_rng(0)
    given = 3 + 0.7 * rng.normal(size=items) + rng.normal(size=(voters, items))
    return rx.Rankings.from_ranks(np.rint(given).clip(1, 5), range(items), best="high")


def write(suffix, data):
    rx.write(data, Path(FOLDER.name, "written" + suffix))


def report(result):
    result.report(Path(FOLDER.name, "report.html"))


def save_and_load(model):
    model.save(path := Path(FOLDER.name, "model.json"))
    return rx.load(path)


def there_and_back(data):
    return rx.from_inversion_vectors(rx.inversion_vectors(data, data.items), data.items)


def anchored(data):
    """Ask each respondent whether one item matters."""
    answers = data.voters.unique().to_frame("voter")
    answers = answers.with_columns(item=pl.lit(data.items[0]), above=pl.int_range(pl.len()) % 2)
    return rx.anchored(data, answers, voter="voter", item="item", above="above")


def sizes_alone(**sizes):
    return sizes


def tournament(sizes):
    """Find the best item, with a budget of as many votes as there are voters."""
    rng = np.random.default_rng(0)
    worths = rng.normal(size=sizes["items"])

    def judge(a, b):
        return a if worths[a] - worths[b] > rng.logistic() else b

    return rx.tournament(range(sizes["items"]), judge, budget=sizes["voters"])


def design(sizes):
    return rx.design(range(sizes["items"]), size=sizes["length"], rows=8, voters=sizes["voters"])


def group_traits(data):
    return rx.group_traits(rx.ConcentricMallows.fit(data))


def plan(sizes):
    """Plan for the top 3, with as many trials as there are voters."""
    return rx.plan_voters(rx.Mallows(range(sizes["items"]), 0.3), top=3, trials=sizes["voters"])


def forecast(data):
    items = data.items
    return rx.rate(data).predict(pl.DataFrame({"a": items[1:], "b": items[:-1]}), a="a", b="b")


LISTS = poll, {"voters": 2000, "items": 50, "length": 5}
MANY_LISTS = poll, {"voters": 10**5, "items": 100, "length": 10}
COMPLETE = poll, {"voters": 500, "items": 10}
SHORT = poll, {"voters": 500, "items": 5}
SUBSETS = subsets, {"voters": 200, "items": 50, "length": 3}
DATED = dated_contests, {"voters": 200, "items": 20}
SCREENS = screens, {"voters": 100, "items": 8}
STARS = stars, {"voters": 100, "items": 10}
MODEL = model_of, {"items": 100}
PANEL = {"voters": 3, "items": 5, "tasks": 200}


def file_jobs():
    for suffix in (".csv", ".parquet", ".jsonl", ".soi"):
        yield f"`read`, {suffix}", partial(poll_file, suffix), MANY_LISTS[1], rx.read
        yield f"`write`, {suffix}", *MANY_LISTS, partial(write, suffix)
    parquet = partial(poll_file, ".parquet"), MANY_LISTS[1]
    yield "`scan`, and `borda`", *parquet, lambda path: rx.borda(rx.scan(path))
    yield (
        "`to_polars`, and `from_lists`",
        *MANY_LISTS,
        lambda d: rx.Rankings.from_lists(d.to_polars().select("ranking")),
    )
    yield "`save`, and `load`", *MODEL, save_and_load
    yield "Mallows fit, `report`", *LISTS, lambda data: report(rx.Mallows.fit(data))
    yield "`analyze` of lists, `report`", *LISTS, lambda data: report(rx.analyze(data))


def exact_jobs():
    yield "`rank_marginals`", *MODEL, lambda model: model.rank_marginals()
    yield "`pairwise_marginals`", *MODEL, lambda model: model.pairwise_marginals()
    yield "`distance_counts`", *MODEL, lambda model: rx.distance_counts(len(model.items), log=True)
    yield "`total_variation`", *MODEL, lambda model: rx.total_variation(*model.components)
    yield "`hoeffding_voters`", *MODEL, partial(rx.hoeffding_voters, top=3)
    yield "`kendall`", model_of, {"items": 10_000}, lambda m: rx.kendall(m.items, m.items[::-1])
    yield "`comparison_counts`", model_of, {"items": 5}, lambda m: rx.comparison_counts(m.items)


def jobs():
    """Yield each job's name, the maker of its data, its base sizes, and the job."""
    yield from file_jobs()
    yield from exact_jobs()
    yield "`sample`", *MANY_LISTS, lambda d: model_of(d.n_items).sample(len(d), k=d.lengths[0])
    yield "`log_prob`", *MANY_LISTS, lambda data: model_of(data.n_items).log_prob(data)
    yield "`extend`", *MANY_LISTS, lambda data: model_of(data.n_items).extend(data)
    yield "`distances`", *MANY_LISTS, lambda data: rx.distances(data, data.items)
    yield "`inversion_vectors`", *MANY_LISTS, lambda data: rx.inversion_vectors(data, data.items)
    yield "The same, and `from_inversion_vectors`", *MANY_LISTS, there_and_back
    yield "`condorcet_winner`", *MANY_LISTS, rx.condorcet_winner
    yield "`borda`", *MANY_LISTS, rx.borda
    yield "`kemeny`", *LISTS, rx.kemeny
    yield "`rra`", *LISTS, rx.rra
    yield "`expert_borda`", *LISTS, rx.expert_borda
    yield "`separate`", *LISTS, rx.separate
    yield "`mean_distances`", *MANY_LISTS, rx.mean_distances
    yield "`distance_matrix`", poll, LISTS[1] | {"voters": 1000}, rx.distance_matrix
    yield "`agreement`", *LISTS, rx.agreement
    yield "`compare_groups`", survey, LISTS[1], partial(rx.compare_groups, by="region")
    yield "Concentric fit, `group_traits`", survey, LISTS[1], group_traits
    for model in (rx.Mallows, rx.ConcentricMallows, rx.PlackettLuce):
        yield f"`{model.__name__}.fit`", *MANY_LISTS, model.fit
    for model in (rx.GeneralizedMallows, rx.Mixture):
        yield f"`{model.__name__}.fit`", *LISTS, model.fit
    for ties in ("unordered", "davidson"):
        yield f"`PlackettLuce.fit`, {ties} ties", *STARS, partial(rx.PlackettLuce.fit, ties=ties)
    for metric in ("footrule", "spearman", "cayley", "hamming", "ulam"):
        yield f"`Mallows.fit`, {metric}", *COMPLETE, partial(rx.Mallows.fit, metric=metric)
    yield "`Mallows.posterior`", *COMPLETE, lambda data: rx.Mallows.posterior(data)
    yield "`ConcentricMallows.posterior`", *COMPLETE, lambda d: rx.ConcentricMallows.posterior(d)
    yield "`RecursiveInversion.fit`", *COMPLETE, rx.RecursiveInversion.fit
    for model in (rx.InsertionSortRank, rx.NoisySort, rx.GeneralizedNoisySort, rx.BabingtonSmith):
        yield f"`{model.__name__}.fit`", *SHORT, model.fit
    yield "`NoisySort.mcmc`", *COMPLETE, lambda data: rx.NoisySort(data.items, 0.5).mcmc(len(data))
    yield "`plan_voters`", sizes_alone, {"voters": 200, "items": 10}, plan
    yield "`borda`, `bootstrap`", *LISTS, lambda data: rx.borda(data).bootstrap(100)
    yield "Mallows fit, `bootstrap`", *LISTS, lambda data: rx.Mallows.fit(data).bootstrap(100)
    yield "Mallows fit, `check`", *LISTS, lambda data: rx.Mallows.fit(data).check(19)
    yield (
        "`compare` of two models",
        *LISTS,
        partial(rx.compare, models=["mallows", "plackett-luce"]),
    )
    yield "`leaderboard`", *SUBSETS, lambda data: rx.PlackettLuce.fit(data).leaderboard()
    yield "`fit_crowd`", *SUBSETS, rx.fit_crowd
    yield "`fit_crowd`, per task", tasks_of_a_crowd, PANEL, partial(rx.fit_crowd, per_task=True)
    columns = {"task": "task", "voter": "voter", "ranking": "ranking"}
    yield "`fit_panel`", panel, PANEL, partial(rx.fit_panel, **columns)
    by_task = partial(rx.consensus_by, by="task", ranking="ranking")
    yield "`consensus_by`", panel, PANEL | {"tasks": 10**4}, by_task
    yield "`rate`", *SUBSETS, rx.rate
    yield "`rate` over time, and `predict`", *DATED, forecast
    yield "`backtest`", *DATED, rx.backtest
    yield "`audit`", tasks_of_a_crowd, PANEL, rx.audit
    yield "`rate`, and `scores`", *SCREENS, lambda data: rx.rate(data).scores()
    yield "`rate`, and `shares`", *SCREENS, lambda data: rx.rate(data).shares()
    yield "`rate`, and `turf`", *SCREENS, lambda data: rx.rate(data).turf(3)
    yield "`anchored`", *SCREENS, anchored
    yield "`trait_tree`", *SCREENS, rx.trait_tree
    yield "`standing`", *SUBSETS, rx.standing
    yield "`next_pairs`", *SUBSETS, partial(rx.next_pairs, n=100)
    yield "`design`", sizes_alone, {"voters": 100, "items": 40, "length": 3}, design
    yield "`tournament`", sizes_alone, {"voters": 300, "items": 10}, tournament
    yield "`analyze` of lists", *LISTS, lambda data: rx.analyze(data)
    yield "`analyze` of judges", *SUBSETS, lambda data: rx.analyze(data)
    yield "`analyze` of tasks", tasks_of_a_crowd, PANEL, lambda data: rx.analyze(data)


def measure(job, data):
    """Return the seconds and the megabytes of a job, or why there are none."""

    def run():
        job(fresh(data) if isinstance(data, rx.Rankings) else data)

    signal.alarm(PATIENCE)
    try:
        seconds, memory = timed_with_memory(run)
    except KeyboardInterrupt:
        if signal.alarm(0):
            raise
        return f"over {PATIENCE} s"
    except rx.RankmixError:
        return "refused"
    finally:
        signal.alarm(0)
    return min(seconds, best_time(run, budget=0.3)) if seconds < 1 else seconds, memory


def line(name, make, sizes, job):
    base = measure(job, make(**sizes))
    if isinstance(base, str):
        sys.exit(f"{name}: {base} at its base size")
    grown = {size: measure(job, make(**sizes | {size: 10 * sizes[size]})) for size in sizes}
    memory = max(found[1] for found in (base, *grown.values()) if not isinstance(found, str))
    cells = (grown.get(size, "") for size in SIZES)
    factors = (cell if isinstance(cell, str) else f"{cell[0] / base[0]:,.1f}" for cell in cells)
    shape = " × ".join(f"{size:,}" for size in sizes.values())
    most = next(iter(sizes))
    rx.set_threads(1)
    alone = measure(job, make(**sizes | {most: 10 * sizes[most]}))
    rx.set_threads(None)
    is_timed = not any(isinstance(found, str) for found in (alone, grown[most]))
    gain = f"{alone[0] / grown[most][0]:.1f}" if is_timed else ""
    return name, shape, f"{base[0] * 1e3:,.1f}", *factors, f"{memory:,.0f}", gain


def main():
    warnings.simplefilter("ignore", rx.RankmixWarning)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    parts = sys.argv[1:] or [""]
    lines = (line(*job) for job in jobs() if any(part in job[0] for part in parts))
    grown = (f"10 × {size}" for size in SIZES)
    print_table(["Work", "Base size", "ms", *grown, "Peak MB", "Threads' gain"], lines)


if __name__ == "__main__":
    main()
