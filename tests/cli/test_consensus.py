import json
import re
from pathlib import Path

import polars as pl
import pytest

import rankmix as rx
from rankmix import cli


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        with pytest.raises(SystemExit):
            cli.main(line.split())
        return "".join(capfd.readouterr())

    return run


def test_reciprocal_rank_fusion_keeps_declared_items(run):
    Path("poll.csv").write_text("ranking\nb > a\nb > c\n")
    found = json.loads(run("consensus poll.csv -m rrf --items a,b,c,d --json"))
    assert (found["consensus"], found["n_ranked"]) == (["b", "a", "c", "d"], 3)
    assert [row["score"] for row in found["table"]] == pytest.approx([2 / 61, 1 / 62, 1 / 62, 0])
    assert len(json.loads(run("consensus poll.csv -m rrf --n-items 9 --json"))["consensus"]) == 9


def test_rra_gives_p_values_and_a_cut_off(run):
    Path("genes.csv").write_text("ranking\na > b\na > c\na > d\n")
    line = "consensus genes.csv -m rra --n-items 1000"
    assert json.loads(run(f"{line} --json"))["table"][0]["p_value"] == pytest.approx(3e-9)
    assert "the first item ranks higher" in run(line)
    assert "3e-09" in run(line)


@pytest.mark.parametrize("flag", ["", "--weight weight", "--survey-weight weight"])
def test_each_groups_consensus_uses_the_weights(run, flag):
    Path("poll.csv").write_text("kind,weight,ranking\nx,5,b > a\nx,1,a > b\nx,1,a > b\ny,1,a > b\n")
    tasks = json.loads(run(f"consensus poll.csv --by kind --json {flag}"))["tasks"]
    assert [task["consensus"] for task in tasks] == [["b", "a"], ["a", "b"]]


def test_runs_are_fused_by_their_weights(run):
    Path("one.run").write_text("1 Q0 a 1 2 sparse\n1 Q0 b 2 1 sparse\n")
    Path("two.run").write_text("1 Q0 b 1 2 dense\n1 Q0 a 2 1 dense\n")
    line = "consensus one.run two.run -m rrf --weights"
    firsts = [run(f"{line} {x}").split()[2] for x in ("2,1", "1,2", "dense=3,sparse=0.5")]
    assert firsts == ["a", "b", "b"]
    assert "each of 'sparse', 'dense'" in run(f"{line} 1")
    assert all("numbers of 0 or more" in run(f"{line} {x}") for x in ("1,x", "1,-1", "0,0"))


def test_groups_are_compared_as_the_library_compares_them(run):
    rows = ["old & wise,1.5,a > b > c"] * 30 + ["young,0.5,c > a > b"] * 20 + [",1,b > a > c"] * 5
    Path("poll.csv").write_text("\n".join(["age,w,ranking", *rows]))
    line = "groups poll.csv --by age --survey-weight w"
    expected = rx.compare_groups(rx.read("poll.csv", traits=["age"], survey_weight="w"))
    assert json.loads(run(f"{line} --json"))["items"] == expected.items.to_dicts()
    assert expected.summary() in run(f"{line} --report page.html --out orders.csv")
    assert "old &amp; wise" in Path("page.html").read_text()
    assert "(missing),5,b,1" in Path("orders.csv").read_text()
    assert "--by party,age" in run("groups poll.csv")
    assert "By age:" in run("groups poll.csv --by Age")


def test_every_kind_of_consensus_gets_a_report(run):
    Path("poll.csv").write_text("kind,ranking\nx,b > a\nx,b > a\ny,a > b\n")
    Path("one.run").write_text("7 Q0 d1 1 2 sparse\n7 Q0 d2 2 1 sparse\n")
    for line, expected in {
        "poll.csv -m kemeny": "Cost: 1 pairs reversed",
        "poll.csv --by kind": "b &gt; a",
        "one.run -m rrf": "d1 &gt; d2",
    }.items():
        printed = run(f"consensus {line} --report page.html --title Merged")
        assert printed.startswith(run(f"consensus {line}"))
        assert expected in (page := Path("page.html").read_text("utf-8"))
        assert "<h1>Merged</h1>" in page


@pytest.mark.parametrize(
    ("method", "said"), [("borda", "line spans where more data"), ("rrf", "There are no intervals")]
)
def test_a_page_opens_with_the_answer_and_a_chart(run, method, said):
    Path("staff_poll.csv").write_text("ranking\n" + "b > a\n" * 9 + "a > b\n")
    printed = run(f"consensus staff_poll.csv -m {method} --report page.html")
    assert printed.startswith("b comes first, then a.\n")
    top = Path("page.html").read_text("utf-8").partition("<section")[0]
    assert '"headline">b comes first, then a.</p>' in top
    assert said in top
    assert "staff_<wbr>poll.csv</h1>" in top


def test_level_leaders_are_said_to_tie():
    assert rx.borda([list("abc"), list("bac")]).summary().startswith("a and b tie for first.\n")


def test_a_pipe_gets_every_row_unless_a_file_does(run):
    Path("long.csv").write_text("ranking\n" + (" > ".join(f"g{n}" for n in range(60)) + "\n") * 2)
    assert "g59" in run("consensus long.csv")
    assert "g59" not in run("consensus long.csv --out order.csv")
    assert "g59" in Path("order.csv").read_text()


def test_each_task_is_told_in_the_files_nouns_with_its_counts(run):
    orders = {"ann": "a > b > c", "bo": "a = b > c", "cy": "c > a > b"}
    rows = [f"p{n},{judge},{order}" for n in range(3) for judge, order in orders.items()]
    Path("votes.csv").write_text("\n".join(["prompt,judge,ranking", *rows]))
    merged, rated = run("consensus votes.csv --by prompt -o a.csv"), run("panel votes.csv -o b.csv")
    assert merged.startswith("In 0 of the 3 prompts, the order's leader is first in most")
    assert rated.splitlines()[1] == "Panel of 3 judges and 3 prompts, from 9 rankings."
    assert not any(re.search("(?i)voter|task", own.split("Reading:")[0]) for own in (merged, rated))
    assert pl.read_csv("a.csv")["n_rankings", "firsts"].rows() == [(3, 1.5)] * 3
    assert pl.read_csv("b.csv")["firsts"].to_list() == [1.5] * 3


def test_a_blank_round_is_sent_back_to_be_filled_in(run):
    run("next --items a,b,c,d --voters Ann,Bo --out round.csv")
    assert "'winner' is blank" in run("next round.csv")
