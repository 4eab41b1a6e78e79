import csv
import inspect
import json
import math
import os
import subprocess
import sys
from typing import NamedTuple

import polars as pl
import pytest
import typer
from polars.testing import assert_frame_equal

import rankmix as rx
from public_data import ROOT, needs_data, reference
from rankmix import cli
from rankmix.cli import inputs, options
from rankmix.models.catalog import CATALOG

ITEMS = ["tea", "milk", "cola", "juice", "water", "beer"]
HOSTILE = ["<script>", "[/bold]", "$x^{$", "=1+1", ":smile:"]
TRUTH = rx.ConcentricMallows(ITEMS, [2.0, 0.1], [0.4, 0.6])


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=lambda word: pytest.fail(f"{word} in JSON"))


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rx.write(TRUTH.sample(400, k=4, seed=1), "poll.csv")

    def run(line, *more):
        with pytest.raises(SystemExit) as stop:
            cli.main([*line.split(), *map(str, more)])
        return Run(stop.value.code, *capfd.readouterr())

    yield run
    rx.set_threads(None)


def test_parts_of_contests_give_what_one_file_does(run):
    rows = TRUTH.sample(600, k=2, seed=0).to_lists()
    frame = pl.DataFrame([(*sorted(r), r[0]) for r in rows], ["a", "b", "winner"], orient="row")
    frame = frame.with_columns(judge=pl.int_range(pl.len()) % 30)
    frame.write_parquet("all.parquet")
    for part, rows in enumerate(frame.iter_slices(250)):
        rows.write_parquet(f"part-{part}.parquet")
    flags = "--a a --b b --winner winner"
    for more in ("", "--no-stream"):
        assert "intervals by voter" in run(f"fit part-*.parquet {flags} {more}").out
    assert "--no-stream" in run(f"fit part-*.parquet {flags} --bootstrap 20").err
    whole, parts = (run(f"analyze {name}.parquet --json").json for name in ("all", "part-*"))
    assert whole == parts


def test_a_variant_of_two_options_is_named_by_both(run):
    rx.write(TRUTH.sample(50, seed=0), "whole.csv")
    name = run("fit whole.csv -m generalized-noisy-sort-affinity --sorter quicksort --json").json
    assert "affinity" in name["model"]
    assert "quicksort" in name["model"]


def test_fit_prints_what_the_library_finds(run):
    fit, found = rx.ConcentricMallows.fit(rx.read("poll.csv")), run("fit poll.csv --json").json
    assert (found["model"], found["consensus"], found["has_experts"]) == ("concentric", ITEMS, True)
    assert found["thetas"] == list(fit.model.thetas)
    assert found["weights"] == list(fit.model.weights)
    assert found["log_likelihood"] == fit.log_likelihood
    text = run("fit poll.csv --threads 1")
    assert fit.summary() in text.out
    assert "Read as CSV" in text.out
    assert (text.code, text.err, "\x1b" in text.out) == (0, "", False)


def test_fit_writes_its_files(run):
    found = run(
        "fit poll.csv --json --voters v.csv --save m.json --out o.csv --bootstrap 40 --check 19"
    ).json
    assert pl.read_csv("v.csv").columns == [
        "voter",
        "log_prob",
        "component",
        "distance",
        "p_expert",
    ]
    assert pl.read_csv("v.csv")["log_prob"].sum() == pytest.approx(found["log_likelihood"])
    assert list(rx.load("m.json").thetas) == found["thetas"]
    assert (
        pl.read_csv("o.csv").drop("firsts", "mean_place").to_dicts() == found["bootstrap"]["items"]
    )
    assert found["check"]["p_value"] > 0.05


@pytest.mark.parametrize("name", CATALOG)
def test_every_model_fits_saves_and_samples(run, name):
    rx.write(rx.Mallows([3, 1, 2], 1.0).sample(200, seed=1), "small.csv")
    found = run(f"fit small.csv --model {name} --save m.json --json").json
    assert found["consensus"] == [3, 1, 2]
    scores = rx.load("m.json").log_prob(rx.read("small.csv"))
    assert scores.sum() == pytest.approx(found["log_likelihood"])
    drawn = run("sample m.json -n 5 --seed 2 --json").json["rankings"]
    assert drawn == rx.load("m.json").sample(5, seed=2).to_lists()


def test_unanimous_voters_give_strict_json(run):
    rx.write(rx.Mallows(["inf", "b"], math.inf).sample(5), "same.csv")
    found = run("fit same.csv --model mallows --json").json
    assert (found["theta"], found["consensus"]) == ("inf", ["inf", "b"])


def test_a_long_consensus_is_numbered(run):
    rx.write(rx.Mallows([f"item {n}" for n in range(32)], 9.0).sample(9, seed=1), "long.csv")
    out = run("fit long.csv --model mallows").out
    assert "best first:\n   1. item 0\n" in out
    assert "  30. item 29\n  ... and 2 more" in out


def test_a_second_opinion_is_shown(run):
    views = [rx.Mallows(ITEMS, 1.5), rx.Mallows(ITEMS[::-1], 1.5)]
    rx.write(rx.Mixture(views, [0.6, 0.4]).sample(500, seed=1), "split.csv")
    other = run("fit split.csv --json").json["second_opinion"]
    assert [part["consensus"] for part in other["components"]] == [ITEMS, ITEMS[::-1]]
    assert " > ".join(ITEMS[::-1]) in run("fit split.csv").out
    assert run("fit poll.csv --json").json["second_opinion"] is None


@needs_data
def test_meath_reaches_the_reference(run):
    found = run("fit --json", ROOT / "classic" / "meath_2002.csv").json
    best = reference()["fits"]["meath_2002"]["concentric"]["log_likelihood"]
    assert found["log_likelihood"] >= best - 0.02


def test_every_keyword_of_read_is_a_flag():
    assert set(options.READING) == set(inspect.signature(rx.read).parameters) - {"path"}


def test_reading_flags_reach_the_reader(run, tmp_path):
    (tmp_path / "scores.csv").write_text('"a, b",c,d\n9,1,5\n8,2,3\n')
    found = run(
        "inspect scores.csv --json --best high --columns", '"a, b",c', "--columns", "d"
    ).json
    assert found["first_rankings"] == [["a, b", "d", "c"]] * 2


@pytest.mark.parametrize("method", ["borda", "kemeny", "expert-borda", "rrf"])
def test_consensus_rules(run, method):
    rx.write(rx.Mallows(ITEMS, 1.0).sample(400, seed=1), "poll.csv")
    assert run(f"consensus poll.csv --method {method} --json").json["consensus"] == ITEMS
    assert run(f"consensus poll.csv --method {method} --out o.csv").out.count("\n") > len(ITEMS)
    assert pl.read_csv("o.csv")["item"].to_list() == ITEMS


def test_trec_runs_are_fused_into_a_run(run, tmp_path):
    (tmp_path / "a.txt").write_text("1 Q0 y 2 1 a\n1 Q0 x 1 2 a\n2 Q0 z 1 1 a\n")
    (tmp_path / "b.txt").write_text("1 Q0 y 1 9 b\n1 Q0 w 2 8 b\n")
    fused = run("consensus a.txt b.txt --method rrf --tag t").out
    assert fused == "1 Q0 y 1 3 t\n1 Q0 x 2 2 t\n1 Q0 w 3 1 t\n2 Q0 z 1 1 t\n"
    run("consensus a.txt b.txt --method rrf --tag t --out fused.run")
    assert (tmp_path / "fused.run").read_text() == fused
    assert run("consensus a.txt --depth 1").out == "1 Q0 x 1 1 rankmix\n2 Q0 z 1 1 rankmix\n"


def test_panel_flags_the_contrary_judge(run):
    rows = [(t, v, list("zyx" if v == "d" else "xyz")) for t in range(12) for v in "abcd"]
    pl.DataFrame(rows, ["p", "j", "r"], orient="row").write_ndjson("tasks.jsonl")
    line = "panel tasks.jsonl --task p --voter j --ranking r"
    found = run(f"{line} --json --voters v.csv --out t.parquet").json
    assert [row["voter"] for row in found["voters"] if row["worse_than_chance"]] == ["d"]
    assert pl.read_csv("v.csv")["n_tasks"].to_list() == [12] * 4
    assert pl.read_parquet("t.parquet")["consensus"].to_list() == [list("xyz")] * 12
    assert "worse than chance" in run(line).out
    grouped = run("consensus tasks.jsonl --by p --voter j --json").json["tasks"]
    assert grouped[0] == {"task": 0, "consensus": list("xyz")}


def test_compare_picks_the_true_family(run):
    assert run("compare poll.csv -m mallows,concentric --json").json["best"] == "concentric"
    assert "Best: concentric." in run("compare poll.csv -m mallows -m concentric").out


def test_large_parquet_is_streamed_with_the_same_answer(run, monkeypatch):
    frame = TRUTH.sample(3000, k=4, seed=3).to_polars()
    frame.select(
        respondent=pl.col("voter") + 100,
        count=pl.col("voter") % 3 + 1,
        picks=pl.when(pl.col("voter") > 0).then("ranking"),
    ).write_parquet("big.parquet")
    held = run("fit big.parquet --json --voters held.csv").json
    monkeypatch.setattr(inputs, "STREAM_ROWS", 1000)
    streamed = run("fit big.parquet --json --voters streamed.csv").json
    assert (held["data"]["streamed"], streamed["data"]["streamed"]) == (False, True)
    assert streamed["log_likelihood"] == pytest.approx(held["log_likelihood"], abs=1e-4)
    assert_frame_equal(pl.read_csv("streamed.csv"), pl.read_csv("held.csv"), rel_tol=1e-3)
    assert run("consensus b*.parquet --json").json["consensus"] == ITEMS
    assert not run("fit big.parquet -m mallows --bootstrap 5 --json").json["data"]["streamed"]
    assert "would overwrite the input" in run("fit b*.parquet --voters big.parquet").err


def test_labels_stay_text(run, tmp_path):
    labels = [*HOSTILE, "\x1b[2Jwipe"]
    data = rx.Mallows(labels, 2.0).sample(30, seed=1).to_lists()
    rx.write(rx.Rankings.from_lists(data, voter=[f"=A{row}" for row in range(30)]), "odd.parquet")
    for command in ("fit --voters v.csv --out o.csv", "consensus", "inspect"):
        out = run(f"{command} odd.parquet").out
        assert all(label in out for label in HOSTILE)
        assert "\x1b" not in out
    for name in ("v.csv", "o.csv"):
        with (tmp_path / name).open(newline="") as file:
            assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)
    assert "'[/bold]'" in run("fit odd.parquet --voter [/bold]").err


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("fit none.csv", 1, "none.csv"),
        ("fit empty.csv --json", 1, "empty"),
        ("fit poll.csv --weight nope", 1, "--weight names 'nope'"),
        ("fit poll.csv --model nope", 1, "plackett-luce"),
        ("fit poll.csv --unlisted unseen -m mallows", 1, "--model plackett-luce"),
        ("fit poll.csv --components many", 1, "components"),
        ("fit poll.csv --stream", 1, "only Parquet"),
        ("fit poll.csv --voters ./poll.csv", 1, "would overwrite the input"),
        ("inspect poll.csv --out link.csv", 1, "would overwrite the input"),
        ("fit poll.csv --voters x.csv --out x.csv", 1, "give each its own"),
        ("fit poll.csv --save nowhere/m.json", 1, "folder that does not exist"),
        ("fit poll.csv --save m.json --voters v.doc", 1, "format of v.doc"),
        ("sample poll.csv", 1, "poll.csv, line 1"),
        ("sample --consensus a,b --theta 1 --top 3", 1, "only 2 items"),
        ("compare poll.csv --unlisted unseen -m mallows", 1, "no model could be fitted"),
        ("fit poll.csv --model mallows --components 2", 2, "does not apply"),
        ("fit poll.csv --nope", 2, "--nope"),
        ("sample --consensus a,b --theta x", 2, "give numbers"),
    ],
)
def test_a_failure_gives_a_message_and_touches_no_file(run, tmp_path, line, code, message):
    (tmp_path / "empty.csv").touch()
    (tmp_path / "link.csv").hardlink_to("poll.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    failed = run(line)
    assert (failed.code, failed.out) == (code, "")
    assert message in failed.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_missing_extra_says_how_to_install_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    failed = run("fit poll.csv --report r.html")
    assert failed.code == 1
    assert 'pip install ".[plot]"' in failed.err


def test_ctrl_c_has_its_exit_code(run, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(rx, "read", interrupt)
    assert run("fit poll.csv").code == 130


@pytest.mark.parametrize("name", ["", *typer.main.get_command(cli.app).commands])
def test_help_has_examples(run, name):
    assert f"Examples:\n    rankmix {name}" in run(f"{name} --help").out


def test_version(run):
    assert run("--version") == (0, f"rankmix {rx.__version__}\n", "")


def test_commands_join_in_a_pipe(run):
    rankings = run("sample --consensus thé,b,c --theta 2 -n 50 --seed 1").out
    done = subprocess.run(
        [sys.executable, "-m", "rankmix", "fit", "-"],
        input=rankings.encode(),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "ascii", "PYTHONPATH": os.pathsep.join(sys.path)},
        check=True,
    )
    assert rb"th\xe9 > b > c" in done.stdout
    assert done.stderr == b""


def test_several_files_are_a_voter_each_unless_they_hold_tasks(run, tmp_path):
    for name, genes in {"a": "MYC TP53 ALK", "b": "TP53 ALK", "c": "TP53 MYC"}.items():
        (tmp_path / f"{name}.txt").write_text(genes.replace(" ", "\n"))
        (tmp_path / f"{name}.tsv").write_text("prompt\tranking\np\tx > y\nq\tz > x\n")
    for line in ("consensus a.txt b.txt c.txt", "consensus *.txt", "fit -m mallows *.txt"):
        assert run(f"{line} --n-items 9 --json").json["consensus"][:3] == ["TP53", "MYC", "ALK"]
    assert len(run("consensus a.tsv b.tsv --json").json["tasks"]) == 2
    assert "overwrite the input" in run("inspect *.txt --out b.txt").err


def test_a_panel_of_contests_says_nothing_of_the_items_not_shown(run, tmp_path):
    rows = [
        f"{task},{judge},{pair}"
        for task in range(9)
        for judge, pair in enumerate(("x,y", "z,w", "x,w"))
    ]
    (tmp_path / "duels.csv").write_text("\n".join(["prompt,judge,winner,loser", *rows]))
    found = run("panel duels.csv --json").json
    assert found == run("panel duels.csv --json --unlisted unseen").json
    assert found != run("panel duels.csv --json --unlisted below").json


@pytest.mark.parametrize(
    ("flags", "name", "expected"),
    [
        ("-m noisy-sort-quicksort --sorter insertion", "noisy-sort", "insertion"),
        ("-m noisy-sort --sorter quicksort", "noisy-sort-quicksort", "quicksort"),
    ],
)
def test_a_model_is_named_for_what_was_fitted(run, flags, name, expected):
    found = run(f"fit poll.csv {flags} --json").json
    assert (found["model"], found["sorter"]) == (name, expected)


def test_a_family_keeps_its_variant(run):
    rx.write(TRUTH.sample(100, seed=1), "full.csv")
    found = run("fit full.csv -m mixture --family generalized-mallows-by-item --json").json
    assert [component["by"] for component in found["components"]] == ["item", "item"]


@pytest.mark.parametrize("flags", ["-m mallows --bootstrap 40", "-m plackett-luce", "--check 19"])
def test_labels_are_printed_as_typed_and_within_their_line(run, flags):
    labels = ["more in model.parameters()", "pass layout='ranks'", "two\nlines"]
    rx.write(rx.Mallows(labels, 1.0).sample(50, seed=1), "odd.parquet")
    printed = run(f"fit odd.parquet {flags}").out
    assert all(label.replace("\n", "\\n") in printed for label in labels)
    assert "two\n" not in printed


def test_contests_get_a_leaderboard_unasked(run, tmp_path):
    games = ["x,y,x"] * 6 + ["y,x,y", "x,z,tie", "z,y,y", "y,z,y", "z,x,z", "x,z,x"] * 2
    (tmp_path / "games.csv").write_text("\n".join(["model_a,model_b,winner", *games]))
    printed = run("fit games.csv --scale elo --effects first --out ratings.csv").out
    assert "No --model was named, and these are contests" in printed
    data = rx.read("games.csv")
    expected = rx.PlackettLuce.fit(data, effects=["first"]).leaderboard(scale="elo")
    assert_frame_equal(
        pl.read_csv("ratings.csv").select(expected.columns), expected, check_dtypes=False
    )


def test_a_metric_and_a_posterior_are_flags(run):
    found = run("fit poll.csv --metric footrule --posterior --json").json
    assert (found["metric"], found["consensus"][0]) == ("footrule", "tea")
    assert found["posterior"]["items"][0]["item"] == "tea"
    assert run("fit poll.csv -m plackett-luce --posterior").code == 2
