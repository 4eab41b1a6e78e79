import datetime as dt
import inspect

import polars as pl
import pytest

import rankmix as rx
from rankmix.cli.options import READING
from rankmix.data.roles import ROLES
from rankmix.data.times import as_times, elapsed

DAYS = [dt.date(2009, 10, 8), dt.date(2010, 1, 23)]


def games(times, **more):
    frame = {"a": ["x", "y", "x"][: len(times)], "b": ["y", "z", "z"][: len(times)], "date": times}
    return rx.Rankings.from_pairs(frame, a="a", b="b", time="date", **more)


@pytest.mark.parametrize(
    "spelt",
    [
        DAYS,
        ["2009-10-08", "2010/1/23"],
        ["2009.10.08", "2010-01-23 00:00:00"],
        [20091008, 20100123],
        ["8 Oct 2009", "23rd January 2010"],
        ["Thu, Oct 8, 2009", "23-Jan-10"],
        ["10/8/2009", "1/23/2010"],
        ["08/10/09", "23/01/10"],
        ["8.10.2009", "23.01.2010"],
        [40094, 40201],
        [1254960000, 1264204800],
        ["1254960000000", "1264204800000"],
    ],
)
def test_dates_as_people_spell_them(spelt):
    assert games(spelt).times.to_list() == DAYS


def test_times_of_day_come_in_utc():
    times = games(["2009-10-08T14:30:00+02:00", "10/23/2009 12:05 AM", "8 Oct 2009 1:00 pm"]).times
    expected = ["2009-10-08 12:30:00", "2009-10-23 00:05:00", "2009-10-08 13:00:00"]
    assert list(map(str, times)) == expected


@pytest.mark.parametrize(
    "labels",
    [["2008-9", "2009-10"], ["week 2", "week 10"], ["99/00", "00/01"], ["Q4 2019", "Q1 2020"]],
)
def test_labels_go_by_their_numbers(labels):
    assert games(labels[::-1]).times.dtype.categories.to_list() == labels


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["10/8/2009", "11/8/2009"], "row 0 .* could be swapped"),
        (["2009-10-08", "2009-02-30"], "row 1 .* no date"),
        (["13/1/2009", "1/13/2009"], "row 1 .* no date"),
        (["early 2015", "late 2015"], "row 1 .* Enum"),
        ([1, None], "row 1 has no time"),
    ],
)
def test_times_that_have_no_one_order_are_refused(times, message):
    with pytest.raises(rx.RankmixError, match=message):
        games(times)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize("times", [DAYS, [3, 1], ["2009-10", "2008-9"], [1254960000.5, 1.3e9]])
def test_times_survive_writing(tmp_path, times, suffix):
    data = games(times)
    rx.write(data, tmp_path / f"games.{suffix}")
    assert rx.read(tmp_path / f"games.{suffix}") == data == rx.Rankings.from_lists(data.to_polars())
    assert data.take([1]).times[0] == data.times[1]
    assert data != games(times[::-1])


def test_a_scan_orders_the_labels_of_all_its_batches():
    frame = pl.LazyFrame({"a": ["x", "y", "x"], "b": ["z"] * 3, "t": ["day 10", "day 9", "day 2"]})
    scan = rx.scan(frame, a="a", b="b", time="t", batch_size=2)
    assert rx.io.opened(scan).data.times.to_physical().to_list() == [2, 1, 0]


def test_every_role_is_an_option_everywhere():
    makers = [getattr(rx.Rankings, name) for name in dir(rx.Rankings) if name.startswith("from_")]
    for function in [*makers, rx.read]:
        assert ROLES.keys() <= inspect.signature(function).parameters.keys()
    assert READING.keys() == inspect.signature(rx.read).parameters.keys() - {"path"}


@pytest.mark.parametrize(
    ("labels", "gaps"),
    [
        (["2019-20", "2012-13", "2013-14"], [7, 0, 1]),
        (["01/02", "98/99", "99/00"], [3, 0, 1]),
        (["spring 2019", "spring 2012", "fall 2012"], [2, 0, 1]),
        (["week 9", "week 1", "week 2"], [2, 0, 1]),
    ],
)
def test_seasons_are_as_far_apart_as_their_years(labels, gaps):
    times = as_times(pl.Series(labels))
    assert elapsed(times, times[1:2]).tolist() == gaps
