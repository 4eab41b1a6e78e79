"""Write the files that the manual's pages start from: python examples/sample_files.py FOLDER.

votes.csv, matches.csv and maxdiff.csv are the real data of `rankmix.datasets`. The rest is made up.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import rankmix as rx


def verdicts(rng: np.random.Generator) -> pl.DataFrame:
    """Have a person and three models judge 300 pairs of answers. One model favours the first."""
    models = np.array(["atlas", "birch", "cedar", "dune"])
    a, b = np.cumsum(rng.integers([0, 1], 4, (300, 2)), axis=1).T % 4
    lead = 0.5 * (b - a) + rng.normal(size=300)
    habits = {"human": (4, 0), "large": (2.5, 0), "small": (0.8, 0), "hasty": (0.8, 1.5)}
    votes = {
        judge: np.where(care * lead + lean > rng.logistic(size=300), "model_a", "model_b")
        for judge, (care, lean) in habits.items()
    }
    return pl.DataFrame({"prompt": range(300), "model_a": models[a], "model_b": models[b], **votes})


def survey(rng: np.random.Generator) -> pl.DataFrame:
    """Have 400 people rank four issues. The young care more about housing."""
    age = rng.choice(["under 35", "35 and over"], 400, p=[0.35, 0.65])
    concern = np.array([1.0, 0.5, 0.1, 0.0]) + rng.normal(size=(400, 4))
    concern[age == "under 35", 2] += 1.1
    ranks = pl.DataFrame((-concern).argsort().argsort() + 1, ["jobs", "health", "housing", "crime"])
    people = {"respondent": range(1, 401), "weight": rng.lognormal(0, 0.4, 400).round(2)}
    traits = pl.DataFrame({"age": age, "region": ["north", "south"] * 200})
    return pl.DataFrame(people).hstack(ranks).hstack(traits)


def trial(rng: np.random.Generator) -> pl.DataFrame:
    """Have 300 farms grow three of five varieties beside their own. Ade likes rain."""
    varieties, rain = np.array(["Ade", "Bora", "Cusi", "Duna", "Enza"]), rng.integers(200, 800, 300)
    grown = rng.random((300, 5)).argsort(axis=1)[:, :3]
    worth = np.array([0.3, 1.0, 0.0, -0.8, 0.0]) + np.outer(rain - 500, [1, 0, 0, 0, -1]) / 200
    crop = np.take_along_axis(worth, grown, 1) + rng.gumbel(size=(300, 3))
    versus = np.where(crop > rng.gumbel(size=(300, 1)), "Better", "Worse")
    slots = np.array(list("ABC"))
    return pl.DataFrame(
        {f"variety_{slot}": varieties[grown[:, at]] for at, slot in enumerate("abc")}
        | {"best": slots[crop.argmax(axis=1)], "worst": slots[crop.argmin(axis=1)]}
        | {f"var_{slot}": versus[:, at] for at, slot in enumerate("abc")}
        | {"rain": rain}
    )


def benchmarks(rng: np.random.Generator) -> pl.DataFrame:
    """Score eight models on eight benchmarks, with a few scores missing."""
    tests = ["math", "code", "law", "biology", "history", "logic", "reading", "french"]
    skill = np.array([1.5, 1.4, 0.8, 0.5, 0.4, 0.0, -0.6, -1.0])[:, None]
    scores = 100 / (1 + np.exp(rng.normal(size=8) - skill - rng.normal(0, 0.35, (8, 8))))
    scores[rng.random((8, 8)) < 0.08] = np.nan
    table = pl.DataFrame(scores.round(1), tests).fill_nan(None)
    names = ["atlas", "birch", "cedar", "dune", "ember", "fjord", "grove", "heath"]
    return table.insert_column(0, pl.Series("model", names))


def ballots(rng: np.random.Generator) -> pl.DataFrame:
    """Have two camps rank up to three of five candidates."""
    left = rx.Mallows(["Alder", "Beech", "Cedar", "Damson", "Elm"], 1.2)
    right = rx.Mallows(["Elm", "Beech", "Damson", "Cedar", "Alder"], 1.2)
    lists = rx.Mixture([left, right], [0.52, 0.48]).sample(600, k=3, seed=0).to_lists()
    cut = [
        [*names[:length], *[None] * (3 - length)]
        for names, length in zip(lists, rng.choice([1, 2, 3], 600, p=[0.1, 0.2, 0.7]), strict=True)
    ]
    table = pl.DataFrame(cut, ["rank1", "rank2", "rank3"], orient="row")
    return table.insert_column(0, pl.Series("ballot", range(1, 601)))


def genes(rng: np.random.Generator) -> pl.DataFrame:
    """List the top 100 of 2,000 genes in six studies. G1 to G20 are truly high."""
    signal = rng.normal(size=(6, 2000)) + 2.5 * (np.arange(2000) < 20)
    rows = [
        (f"study {study}", rank, f"G{gene + 1}")
        for study, values in enumerate(signal, 1)
        for rank, gene in enumerate(np.argsort(-values)[:100], 1)
    ]
    return pl.DataFrame(rows, ["study", "rank", "gene"], orient="row")


def write(folder: Path) -> None:
    """Write them all."""
    folder.mkdir(parents=True, exist_ok=True)
    rx.datasets.llmfao().write_csv(folder / "votes.csv")
    rx.datasets.football().write_csv(folder / "matches.csv")
    rx.datasets.issues_maxdiff().write_csv(folder / "maxdiff.csv")
    for make in (verdicts, survey, trial, benchmarks, ballots, genes):
        make(np.random.default_rng(0)).write_csv(folder / f"{make.__name__}.csv")
    texts = {
        "fixtures.csv": "date,home,away\n2025-09-07,Turkey,Spain\n",
        "essays.txt": "".join(f"essay {number}\n" for number in range(1, 9)),
        "prompts.txt": "Be brief.\nThink step by step.\nAnswer politely.\n",
        "judge.py": "import sys\n\nprint(max(sys.argv[1:], key=len))\n",
    }
    for tag, documents in {"bm25": "ABCD", "dense": "CBEA"}.items():
        lines = (f"1 Q0 doc{name} {at} {10 - at} {tag}\n" for at, name in enumerate(documents, 1))
        texts[f"{tag}.run"] = "".join(lines)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write(Path(sys.argv[1] if sys.argv[1:] else "."))
