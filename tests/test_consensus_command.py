import json
from pathlib import Path

import pytest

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
