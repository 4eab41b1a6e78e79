"""When each row happened: dates as people spell them, numbers, or labels such as seasons."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import polars as pl

from rankmix._base.types import Floats
from rankmix.errors import RankmixError, RowError

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_BETWEEN = r"[-/.,\s]+"
_CLOCK = (
    r"(?:t|,?\s+(?:at )?)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?"
    r"\s*(?<half>[ap]\.?m\.?)?\s*(?:z|[a-z]{3,4})?\s*(?:(?<zone>[+-]\d\d?):?(?<shift>\d\d)?)?$"
)
#: ``one`` and ``two`` are a day and a month, in either order.
_DATES = (
    rf"(?<year>\d{{4}}){_BETWEEN}(?<month>\d\d?|{_MONTH}){_BETWEEN}(?<day>\d\d?)",
    r"(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)",
    rf"(?<day>\d\d?)[-/.\s]*(?<month>{_MONTH})[-/.,\s]*(?<year>\d\d(?:\d\d)?)",
    rf"(?<month>{_MONTH}){_BETWEEN}(?:(?<day>\d\d?){_BETWEEN})?(?<year>\d\d(?:\d\d)?)",
    r"(?<day>\d\d?)\. ?(?<month>\d\d?)\. ?(?<year>\d\d(?:\d\d)?)",
    r"(?<one>\d\d?)[-/](?<two>\d\d?)[-/](?<year>\d\d(?:\d\d)?)",
)
_MONTH_YEAR = r"^(0?[1-9]|1[0-2])[-/.]((?:19|20)\d\d)$"
_TERM = r"(winter)|(spring)|(summer)|(fall|autumn)"
#: Days from the start of a spreadsheet's calendar to 1970.
_SPREADSHEET_EPOCH = 25_569
#: In microseconds.
_YEAR = 365.25 * 86_400e6


class SwappableDateError(RowError):
    """Dates in which nothing tells the day from the month."""


def as_times(column: pl.Series, day_first: bool | None = None) -> pl.Series:
    """Return dates, datetimes in UTC, numbers, or an Enum that runs from the earliest."""
    times = column.fill_nan(None) if column.dtype.is_float() else column
    if times.dtype in (pl.String, pl.Categorical):
        times = times.cast(pl.String).str.strip_chars().replace("", None)
    if times.has_nulls():
        raise RowError(times.is_null().arg_true()[0], "has no time; give it one, or drop the row")
    if times.dtype == pl.String:
        times = _of_texts(times, day_first)
    if times.dtype.is_numeric():
        times = _of_numbers(times, column.name)
    if isinstance(times.dtype, pl.Datetime):
        times = times.dt.convert_time_zone("UTC") if times.dtype.time_zone else times
        times = times.dt.replace_time_zone(None).dt.cast_time_unit("us")
        return times.dt.date() if (times == times.dt.truncate("1d")).all() else times
    if not (times.dtype.is_numeric() or times.dtype in (pl.Date, pl.Enum)):
        raise RankmixError(
            f"the time column {column.name!r} is of type {times.dtype}; give dates or numbers"
        )
    return times


def elapsed(times: pl.Series, origin: pl.Series) -> Floats:
    """Return how long after the one time in `origin` each is: in years, units, or labels."""
    if isinstance(origin.dtype, pl.Enum):
        labels, times = origin.dtype.categories, times.cast(pl.String)
        if not times.is_in(labels.implode()).fill_null(False).all():
            both = as_times(pl.concat([times, labels.alias(times.name)]))
            labels = both.sort().unique(maintain_order=True).cast(pl.String)
        ends = (end.cast(pl.String).cast(pl.Enum(labels)).to_physical() for end in (times, origin))
        steps = _steps(labels.to_list())
        return np.asarray(np.subtract(*(steps[end.to_numpy()] for end in ends)))
    is_dated = origin.dtype.is_temporal()
    is_worded = times.dtype == pl.String and not times.str.contains(r"\d").any()
    if not is_worded and (is_dated or not times.dtype.is_numeric() or times.has_nulls()):
        times = as_times(times)
    if is_dated and times.dtype.is_integer() and times.is_between(1000, 2999).all():
        times = pl.select(pl.date(pl.lit(times), 1, 1)).to_series()
    if is_worded or times.dtype == pl.Enum or times.dtype.is_temporal() != is_dated:
        kind = "a date" if is_dated else "a number"
        raise RankmixError(f"the time {times[0]!s:.60} is not {kind}; give one like {origin[0]}")
    if is_dated:
        times, origin = (end.cast(pl.Datetime("us")).to_physical() for end in (times, origin))
    return np.asarray((times.cast(pl.Float64).to_numpy() - origin[0]) / (_YEAR if is_dated else 1))


def _steps(labels: list[str]) -> Floats:
    """Put labels as far apart as their years where each has its own, and else one step apart."""
    found = [_numbers(label)[:1] for label in labels]
    years = np.array([own[0] if own and 1000 <= own[0] < 3000 else np.nan for own in found], float)
    return years if (np.diff(years) > 0).all() and years[0] > 0 else np.arange(float(len(labels)))


def _numbers(label: str) -> list[int]:
    """Return a label's numbers, years first. A term counts as one, and 08-09 begins with 2008."""
    spelt = re.sub(_TERM, lambda term: f" {term.lastindex} ", label.casefold())
    found = [int(digits) for digits in re.findall(r"\d{1,18}", spelt)]
    if re.fullmatch(r"\d\d[-/]\d\d", label) and (found[0] + 1) % 100 == found[1]:
        found[0] += 1900 if found[0] > 68 else 2000
    return sorted(found, key=lambda number: not 1000 <= number < 3000)


def _of_numbers(numbers: pl.Series, name: str) -> pl.Series:
    """Tell 20091008, seasons such as 0910, Unix stamps, and by its heading a spreadsheet's date."""
    floats = numbers.cast(pl.Float64)
    if not floats.is_finite().all():
        raise RowError(floats.is_infinite().arg_max() or 0, "has an infinite time; correct it")
    if floats.is_between(1000_01_01, 2999_12_31).all():
        dates = numbers.cast(pl.Int64).cast(pl.String).str.to_date("%Y%m%d", strict=False)
        return numbers if dates.has_nulls() else dates
    begun, ended = floats // 100, floats % 100
    if (
        ((begun + 1) % 100 == ended).all()
        and floats.is_between(1, 9900).all()
        and len(set(floats)) > 2
    ):
        seasons = (part.cast(pl.Int64).cast(pl.String).str.zfill(2) for part in (begun, ended))
        return _of_texts(next(seasons) + "-" + next(seasons), None)
    for a_second in (1, 1e3, 1e6, 1e9):
        if floats.is_between(1e8 * a_second, 1e10 * a_second).all():
            return _since_1970(floats / a_second)
    if "date" in name.lower() and floats.is_between(10_000, 80_000).all():
        return _since_1970(((floats - _SPREADSHEET_EPOCH) * 86_400).round())
    return numbers.cast(pl.Int64) if numbers.dtype.is_integer() else floats


def _since_1970(seconds: pl.Series) -> pl.Series:
    return (seconds * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))


def _of_texts(texts: pl.Series, day_first: bool | None) -> pl.Series:
    for spelling in (
        "%Y-%m-%d",
        "%Y-%m-%d %H:%M:%S%.f",
        "%Y-%m-%dT%H:%M:%S%.f",
        "%Y-%m-%dT%H:%M:%S%.fZ",
    ):
        # The commonest spellings of a million different moments are read at once.
        if (
            re.match(r"\d{4}-", texts[0])
            and not texts.head(9).str.to_datetime(spelling, strict=False).has_nulls()
        ):
            times = texts.str.to_datetime(spelling, strict=False)
            if not times.has_nulls():
                return times
    texts = texts.str.normalize("NFKC")
    if texts.str.contains(_MONTH_YEAR).all():
        texts = texts.str.replace(_MONTH_YEAR, "${2}-${1}-1")
    is_grouped = texts.str.contains(r"^\d{1,3}(?:[, ]\d{3}|(?:\.\d{3}){2})(?:[,. ]\d{3})*$").all()
    digits = texts.str.replace_all(r"\D", "") if is_grouped else texts
    for dtype in (pl.Int64, pl.Float64):
        if not (numbers := digits.cast(dtype, strict=False)).has_nulls():
            return numbers
    distinct = texts.unique(maintain_order=True)
    parts = _parts(distinct)
    if parts["year"].null_count() == len(distinct):
        return _of_labels(texts, distinct.to_list())
    one, two, years = parts["one"], parts["two"], parts["year"]
    # Where every part has two digits, the year is at the end that varies less.
    if (
        (years <= 31).all()
        and (two <= 12).all()
        and 3 * one.n_unique() < years.n_unique()
        and not one.has_nulls()
    ):
        parts, day_first = parts.with_columns(one="year", year="one"), True
    if day_first is None and (one != two).any():
        if not ((one > 12) | (two > 12)).any():
            text = distinct.filter(one != two)[0]
            raise SwappableDateError(
                texts.index_of(text) or 0,
                f"has the date {text!r}, whose day and month could be swapped; write the year "
                "first, as in 2009-10-08",
            )
        day_first = (one > 12).sum() >= (two > 12).sum()
    day, month = ("one", "two") if day_first else ("two", "one")
    year, hour = pl.col("year"), pl.col("hour")
    century = pl.when(year < 69).then(2000).when(year < 100).then(1900).otherwise(0)
    spelt = pl.format(
        "{}-{}-{}", year + century, pl.coalesce("month", month), pl.coalesce("day", day, 1)
    )
    hour = pl.coalesce(hour % 12 + pl.col("half"), hour, 0) - pl.col("zone").fill_null(0)
    seconds = 3600 * hour + 60 * pl.coalesce("minute", 0) + pl.coalesce("second", 0)
    times = parts.select(
        spelt.str.to_date("%Y-%m-%d", strict=False).cast(pl.Datetime("us"))
        + (seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
    ).to_series()
    if times.has_nulls():
        text = distinct.filter(times.is_null())[0]
        problem = f"has the time {text!r:.60}, which is no date as the others are; correct it"
        raise RowError(texts.index_of(text) or 0, problem)
    return texts.replace_strict(distinct, times)


def _parts(texts: pl.Series) -> pl.DataFrame:
    """Return the numbers that each text spells a date and a time of day with, or nulls."""
    plain = texts.str.to_lowercase().str.replace_all(r"[^ -~]", "?")
    plain = plain.str.replace(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+", "")
    dates = plain.str.replace(_CLOCK, "").str.replace(r"(\d)(?:st|nd|rd|th)(?: of)?", "$1")
    found: dict[str, Any] = plain.str.extract_groups(_CLOCK).struct.unnest().to_dict()
    for pattern in _DATES:
        for part in dates.str.extract_groups(f"^{pattern}$").struct.unnest():
            found[part.name] = found.get(part.name, part).fill_null(part)
    months = {name: str(number) for number, name in enumerate(_MONTHS, 1)}
    zone, shift = (pl.col(name).cast(pl.Float64) for name in ("zone", "shift"))
    return pl.DataFrame(found).select(
        pl.col("year", "day", "one", "two", "hour", "minute").cast(pl.Int64),
        pl.col("month").str.head(3).replace(months).cast(pl.Int64),
        pl.col("second").cast(pl.Float64),
        half=pl.col("half").str.starts_with("p") * 12,
        zone=zone + zone.sign() * shift.fill_null(0) / 60,
    )


def _of_labels(texts: pl.Series, labels: list[str]) -> pl.Series:
    """Order labels that differ only in their numbers, so that "2008-9" is before "2009-10"."""
    words = [re.sub(rf"{_TERM}|[\W\d_]", "", label.casefold()) for label in labels]
    pairs = [re.fullmatch(r"(\d\d?)[-/.](\d\d?)\.?", label) for label in labels]
    for label, own, pair in zip(labels, words, pairs, strict=True):
        if all(pairs) and pair and (int(pair[1]) + 1) % 100 != int(pair[2]):
            problem = f"has the time {label!r}, which could be read in several ways; write the "
            raise RowError(texts.index_of(label) or 0, problem + "year in full, as in 2009-10-08")
        if own != words[0] or not re.search(r"\d", label):
            raise RowError(
                texts.index_of(label) or 0,
                f"has the time {label!r:.60}, which no number puts before or after the others; "
                "give dates or numbers, or a polars Enum of the labels from the earliest",
            )
    return texts.cast(pl.Enum(sorted(labels, key=lambda label: (_numbers(label), label))))
