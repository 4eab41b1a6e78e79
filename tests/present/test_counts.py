import json
import re
from itertools import permutations

import numpy as np
import polars as pl
import pytest

import rankmix as rx
from rankmix import cli
from rankmix.data.nouns import Nouns
from rankmix.errors import cure
from rankmix.fitting.findings import Cautions
from rankmix.present import with_counts, write_report
from rankmix.present.counts import meeting_lines, meetings
from rankmix.present.kinds.order import scale_of


@pytest.mark.parametrize("command", ["rate", "analyze"])
def test_out_has_the_record_that_the_goals_give(command, tmp_path, capsys):
    matches = rx.datasets.football().drop("date").head(200)
    matches.write_csv(tmp_path / "matches.csv")
    with pytest.raises(SystemExit):
        cli.main([command, str(tmp_path / "matches.csv"), "--out", str(tmp_path / "out.csv")])
    assert "Data: 200 games" in capsys.readouterr().out
    lead = pl.col("home_goals") - pl.col("away_goals")
    sides = pl.concat([matches.select(team="home", by=lead), matches.select(team="away", by=-lead)])
    by = pl.col("by")
    record = sides.group_by("team").agg(w=(by > 0).sum(), l=(by < 0).sum(), t=(by == 0).sum())
    written = pl.read_csv(tmp_path / "out.csv")["item", "wins", "losses", "ties"]
    assert sorted(written.rows()) == sorted(record.rows())


@pytest.mark.parametrize(
    ("unlisted", "places"),
    [("unseen", [3.5 / 3, 6.5 / 4, 2.75]), ("below", [6.5 / 4, 6.5 / 4, 2.75])],
)
def test_longer_rankings_count_firsts_and_mean_places(unlisted, places):
    lists = [["a", "b", "c"], [{"a", "b"}, "c"], ["a", "b", "c"], ["b", "c"]]
    ratings = rx.rate(rx.Rankings.from_lists(lists, unlisted=unlisted))
    table = with_counts(ratings.order, ratings).sort("item")
    assert table["firsts"].to_list() == [2.5, 1.5, 0]
    assert table["mean_place"].to_list() == pytest.approx(places)


@pytest.mark.parametrize("command", ["analyze", "fit"])
def test_lists_get_their_counts_in_a_table_and_in_json(command, tmp_path, capsys):
    lists = [["a", "b", "c"]] * 30 + [["b", "a", "c"]] * 10
    rx.write(rx.Rankings.from_lists(lists), tmp_path / "poll.csv")
    with pytest.raises(SystemExit):
        cli.main([command, str(tmp_path / "poll.csv"), "--json", "-o", str(tmp_path / "out.csv")])
    document = json.loads(capsys.readouterr().out)
    for table in (
        pl.read_csv(tmp_path / "out.csv"),
        pl.DataFrame(document["counts"]),
    ):
        counts = table["item", "firsts", "mean_place"].rows()
        assert counts == [("a", 30, 1.25), ("b", 10, 1.75), ("c", 0, 3)]


def test_who_beats_whom_counts_each_pair_that_met_from_the_higher_side():
    lists = [["a", "b"]] * 3 + [["b", "a"], [{"a", "b"}], ["c", "b"]]
    data = rx.Rankings.from_lists(lists, unlisted="unseen")
    assert meetings(data, ["a", "b", "c"]).rows() == [("a", "b", 3, 1), ("b", "c", 0, 1)]
    assert list(meeting_lines(data, ["a", "b", "c"]))[4].split() == ["2.", "b", "1-3", "0-1"]


def test_leaders_that_seldom_met_get_a_count_in_place_of_a_blank_table():
    data = rx.Rankings.from_lists([["a", "b"], ["c", "z"], ["d", "z"]], unlisted="unseen")
    (said,) = filter(None, meeting_lines(data, list("abcd")))
    assert "1 of the 6 pairs" in said


def test_the_lead_said_to_win_two_to_one_does_so_over_all_voters():
    said = scale_of(Nouns(), {"voter": 3.0, "task": 1.0})
    gap = float(re.findall(r"\d\.\d+", said)[0])
    leads = np.random.default_rng(0).logistic(gap, 1, 20_000)
    leads += np.random.default_rng(1).normal(0, (2 * (9 + 1)) ** 0.5, 20_000)
    assert (leads > 0).mean() == pytest.approx(2 / 3, abs=0.015)


def test_one_judges_page_opens_with_their_answer_and_their_counts(tmp_path):
    votes = [
        (judge, a, b, (max if judge == "odd" else min)(a, b))
        for judge in ("one", "two", "three", "four", "odd")
        for a, b in permutations(["ant", "bee", "cat"], 2)
    ]
    pl.DataFrame(votes * 10, ["judge", "a", "b", "winner"], orient="row").write_csv(
        tmp_path / "votes.csv"
    )
    files = ["--report", str(tmp_path / "a.html"), "--out", str(tmp_path / "a.csv")]
    with pytest.raises(SystemExit):
        cli.main(["rate", str(tmp_path / "votes.csv"), "--as-judged-by", "odd", *files])
    page = (tmp_path / "a.html").read_text("utf-8")
    assert '"headline">As judged by odd: cat comes first' in page
    assert page.index('id="judged"') < page.index("ant is clearly first")
    assert pl.read_csv(tmp_path / "a.csv")["item", "wins", "losses"].row(0) == ("cat", 40, 0)


def test_a_page_advises_flags_to_the_command_and_keywords_to_python(tmp_path):
    page, findings = tmp_path / "a.html", [Cautions(True, [cure("Pass {n_items}.", n_items=9)])]
    cli.outputs.write_all({page: lambda path: write_report(findings, path, None)})
    assert "Pass --n-items 9." in page.read_text("utf-8")
    write_report(findings, page, None)
    assert "Pass n_items=9." in page.read_text("utf-8")


def test_players_have_the_records_of_their_teams():
    games = [["a+b", "c+d"]] * 2 + [["a+c", "b+d"], [{"a+d", "b+c"}]]
    ratings = rx.rate(rx.Rankings.from_lists(games, unlisted="unseen"), teams="+")
    table = with_counts(ratings.order, ratings).sort("item")
    assert table["wins", "losses", "ties"].rows() == [(3, 0, 1), (2, 1, 1), (1, 2, 1), (0, 3, 1)]


def test_each_task_counts_its_own_rows_and_items():
    rows = {"task": [1, 2, 1, 2], "voter": list("yxxy"), "weight": [1, 1, 3, 1]}
    frame = pl.DataFrame(rows | {"ranking": [list("abc"), list("da"), ["b"], list("da")]})
    data = rx.Rankings.from_lists(frame, "ranking", task="task", voter="voter", weight="weight")
    table = with_counts(pl.DataFrame({"task": [1, 1, 2], "item": list("aba")}), data)
    assert table["firsts", "mean_place"].rows() == [(1, 8.5 / 4), (3, 1.25), (0, 2)]
