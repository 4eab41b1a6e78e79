import asyncio
import threading
from dataclasses import replace

import numpy as np
import pytest

import rankmix as rx
from judging import noisy_judge, share_held

NAMES = ["m1", "m12", 'say "hi",\nthen go', "=1+1", "naïve", "tie"]


def fickle(a, b):
    """Judge by the labels alone, with upsets and ties, so that every run gets the same verdicts."""
    return [a, b, None, max(a, b), max(a, b)][(NAMES.index(a) * 3 + NAMES.index(b)) % 5]


def counting(judge, fails_at=None, error=RuntimeError):
    def counted(a, b):
        if len(counted.calls) == fails_at:
            raise error
        counted.calls.append((a, b))
        return judge(a, b)

    counted.calls = []
    return counted


@pytest.mark.parametrize(("goal", "answer"), [("best", {4}), (2, {3, 4}), ("order", None)])
def test_it_finds_each_kind_of_answer_and_stops(goal, answer):
    found = rx.tournament(range(5), noisy_judge(1.5 * np.arange(5), 0), goal=goal, budget=2000)
    assert found.is_settled
    assert found.n_asked == len(found.data) < 300
    assert set(found.answer) == answer if answer else found.answer == [4, 3, 2, 1, 0]


def test_level_leaders_end_with_no_winner():
    found = rx.tournament(range(5), noisy_judge([2, 2, 0, 0, -1], 1))
    assert found.is_settled
    assert {*found.answer, *found.rivals} >= {0, 1}
    assert found.ratings.order["place_high"][0] > 1
    assert "is the safe choice, but no proven winner" in found.summary()
    next_best, *_, last = found.order["item"][1:]
    assert f"Too little is known of {last};" in replace(found, rivals=[next_best, last]).summary()
    assert "Too little" not in replace(found, rivals=[next_best]).summary()


def test_sides_are_balanced_and_their_effect_is_learned():
    judge = counting(noisy_judge([0.3, 0.2, 0.1, 0.0], 0, first=1.0))
    found = rx.tournament(range(4), judge, goal="order", budget=200, margin=0)
    assert (
        max(abs(judge.calls.count((a, b)) - judge.calls.count((b, a))) for a, b in judge.calls) <= 1
    )
    (effect,) = found.ratings.effects.to_dicts()
    assert 0 < effect["low"] < 1 < effect["high"]
    assert (found.n_asked, found.is_settled) == (200, False)


def test_chosen_pairs_do_not_make_noise_look_like_an_order():
    for seed in (0, 1):
        found = rx.tournament(range(60), noisy_judge(np.zeros(60), seed), goal="order", budget=600)
        assert share_held(found.ratings, np.zeros(60)) >= 0.95
        assert rx.analyze(found.data).verdict == "no-agreement"


def test_chosen_pairs_do_not_stretch_the_scale():
    worths = 2 * np.random.default_rng(1).normal(size=100)
    found = rx.tournament(range(100), noisy_judge(worths, 1), goal="order", budget=1700, seed=1)
    assert share_held(found.ratings, worths) >= 0.9
    assert found.ratings.items["rating"].std() < 1.1 * worths.std()


@pytest.mark.parametrize(("name", "error"), [("j.csv", KeyboardInterrupt), ("j.jsonl", OSError)])
def test_a_resumed_run_pays_for_nothing_twice(tmp_path, name, error):
    whole, first, second = counting(fickle), counting(fickle, 13, error), counting(fickle)
    plan = {"goal": "order", "budget": 20, "journal": tmp_path / name}
    expected = rx.tournament(NAMES, whole, **plan | {"journal": None})
    with pytest.raises(error):
        rx.tournament(NAMES, first, **plan)
    found = rx.tournament(NAMES, second, **plan)
    assert first.calls + second.calls == whole.calls
    assert (found.data, found.n_asked, found.n_resumed) == (expected.data, 20, 13)
    assert rx.tournament(NAMES, counting(fickle, 0), **plan).ratings == expected.ratings


@pytest.mark.parametrize("name", ["j.csv", "j.jsonl"])
def test_a_journal_cut_at_any_byte_keeps_its_whole_verdicts(tmp_path, name):
    from rankmix.analysis.collecting.journal import Journal, Judgement
    from rankmix.data.items import Items

    journal = Journal(path := tmp_path / name, Items.of(NAMES))
    verdicts = [
        Judgement(*codes) for codes in [(0, 1, 1), (2, 3, 2), (4, 5, -1), (5, 2, 5), (3, 4, 4)]
    ]
    journal.resume()
    ends = [journal.write(verdict) or path.stat().st_size for verdict in verdicts]
    data = path.read_bytes()
    for cut in range(len(data) + 1):
        path.write_bytes(data[:cut])
        kept = journal.resume()
        assert kept == verdicts[: sum(end - 1 <= cut for end in ends)]
        assert data.startswith(path.read_bytes())


@pytest.mark.parametrize("name", ["j.csv", "j.jsonl"])
def test_the_journal_is_an_ordinary_file_of_contests(tmp_path, name):
    found = rx.tournament(NAMES[:2] + NAMES[3:5], fickle, budget=16, journal=tmp_path / name)
    assert np.array_equal(
        rx.read(tmp_path / name, items=found.data.items).pairwise(), found.data.pairwise()
    )


@pytest.mark.parametrize(
    "text", ["my notes", "a,b,winner\nx,y,x\nx,w,x\n", 'a,b,winner\nx,"y,x\nx,y,y\n']
)
def test_another_file_is_refused_as_a_journal_and_left_alone(tmp_path, text):
    (path := tmp_path / "j.csv").write_text(text)
    with pytest.raises(rx.RankmixError, match="another path"):
        rx.tournament(["x", "y"], max, journal=path)
    assert path.read_text() == text


@pytest.mark.parametrize("answer", ["A", True, 7, [0], 1.0])
def test_an_answer_that_is_neither_item_is_refused(answer):
    with pytest.raises(rx.RankmixError, match="one of the two, or None"):
        rx.tournament([0, 1], lambda a, b: answer)


def test_workers_run_at_once_and_change_nothing():
    together = threading.Barrier(4, timeout=20)

    def threaded(a, b):
        together.wait()
        return fickle(a, b)

    async def awaiting(a, b):
        await meeting.wait()
        return fickle(a, b)

    async def in_a_notebook():
        return rx.tournament(NAMES, awaiting, budget=16, workers=4)

    meeting, alone = asyncio.Barrier(4), rx.tournament(NAMES, fickle, budget=16)
    assert rx.tournament(NAMES, threaded, budget=16, workers=4).data == alone.data
    assert asyncio.run(in_a_notebook()).ratings == alone.ratings


def test_verdicts_under_way_are_kept_when_another_call_fails(tmp_path):
    together = threading.Barrier(3, timeout=20)
    answered, calls = [], iter(range(100))

    def judge(a, b):
        if next(calls) < 3 and together.wait() == 0:
            raise TimeoutError
        answered.append(a)
        return a

    with pytest.raises(TimeoutError):
        rx.tournament(range(30), judge, workers=3, journal=tmp_path / "j.csv")
    assert len((tmp_path / "j.csv").read_text().splitlines()) - 1 == len(answered) >= 2


@pytest.mark.parametrize("judge", [lambda a, b: b, lambda a, b: None])
def test_a_judge_with_one_answer_is_not_paid_for_ever(judge):
    told = []
    found = rx.tournament(range(4), judge, workers=26, progress=lambda *now: told.append(now))
    assert "one-answer-judge" in [note.code for note in found.notes]
    assert (found.n_asked, found.is_settled, told[-1][0]) == (104, False, 104)
    assert all(done <= total for done, total in told)
