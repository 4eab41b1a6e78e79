import pickle

import polars as pl
import pytest

import rankmix as rx
from rankmix._base.notes import Note
from rankmix.data.nouns import Nouns
from rankmix.errors import cure, for_shell
from rankmix.present import in_nouns

NOUNS = Nouns("ranking", "annotator", "variety", "query")


@pytest.mark.parametrize(
    ("general", "own"),
    [
        ("An item that a voter's tasks lack.", "A variety that an annotator's queries lack."),
        ("Voters are named in 'voter id'.", "Annotators are named in 'voter id'."),
        (
            "See .voters, --task, n_items or items.csv.",
            "See .voters, --task, n_items or items.csv.",
        ),
    ],
)
def test_general_nouns_give_way_but_not_in_names(general, own):
    assert in_nouns(general, NOUNS) == own


def test_a_cure_keeps_its_flag():
    assert (
        for_shell(in_nouns(cure("Name voters by {voter}"), NOUNS)) == "Name annotators by --voter"
    )


def test_a_label_in_a_note_stays_as_it_was_typed():
    note = Note("divisive-item", items=["item 3"])
    for copy in (note, pickle.loads(pickle.dumps(note))):
        said = in_nouns(copy, NOUNS)
        assert said.startswith("item 3 is divisive")
        assert "other varieties" in said


def test_experts_and_rules_are_told_in_the_datas_nouns():
    lists = rx.ConcentricMallows(list("abcdef"), [3.0, 0.0], [0.5, 0.5]).sample(200, seed=0)
    frame = pl.DataFrame({"respondent": range(200), "r": lists.to_lists()})
    data = rx.Rankings.from_lists(frame, "r", voter="respondent")
    assert "of the respondents follow" in (said := rx.ConcentricMallows.fit(data).summary())
    assert "voter" not in said
    assert "over all respondents" in rx.kemeny(data).summary()
