"""Timing for the benchmarks: the best of a few runs, against a yardstick from the same process."""

import ctypes
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("RANKMIX_DATA", Path(__file__).parents[2] / "shared" / "data"))


def best_time(job, repeats=5, budget=5.0):
    """Return the least time of `repeats` runs, or of fewer if they outlast `budget` seconds."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


_yardsticks = []


def yardstick(repeats=9):
    """Return Y, the seconds that numpy takes to draw ten million floats.

    It is the least seen so far, so that a slow spell of the machine cannot flatter a ratio.
    """
    _yardsticks.append(best_time(lambda: np.random.default_rng(0).random((10**6, 10)), repeats))
    return min(_yardsticks)


def print_table(header, lines):
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for line in lines:
        print("|", " | ".join(line), "|", flush=True)


def timed_with_memory(job):
    """Return the seconds of one run, and its rise in resident megabytes, where Linux tells."""

    def status(field):
        return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1024

    if sys.platform != "linux":
        return best_time(job, 1), float("nan")
    # Hand freed memory back first, or the job could reuse it unseen.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    return best_time(job, 1), max(status("VmHWM") - before, 0.0)


@dataclass(frozen=True)
class Row:
    """A row of the speed table. See `row`."""

    work: str
    prepare: Callable
    limit: float | None
    against: str | None
    is_slow: bool


ROWS = {}


def row(work, *, limit=None, against=None, slow=False):
    """Offer a row to `make bench`, under the name of the decorated function.

    That function makes the data and checks the answer, untimed. It returns the job to time; or,
    with `against` naming a peer, our job and the peer's; or a text, if it measures for itself.
    `limit` is the most time allowed, in yardsticks or else as a multiple of the peer's time.
    A `slow` row runs only when it is named.
    """

    def offer(prepare):
        ROWS[prepare.__name__] = Row(work, prepare, limit, against, slow)
        return prepare

    return offer


def fresh(data):
    """Return the same rankings without their cached pair counts."""
    return data._with(data._core)
