import pickle

import pytest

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
