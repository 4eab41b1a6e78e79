"""The speed table of docs/performance.md: each job beside its peer, in one process.

`make bench` runs every row that the files in this folder offer, except the slow ones. Give the
names of rows or of files to run those alone, slow or not. The table goes to standard output as
Markdown; progress, and any limit that was missed, go to standard error.
"""

import sys
import warnings
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import rankmix as rx
from harness import ROWS, Row, best_time, print_table, timed_with_memory, yardstick

#: The seconds that a row may spend on repeating its job, to find the least time.
BUDGET = 1.0
tell = partial(print, file=sys.stderr, flush=True)


class Timing(NamedTuple):
    row: Row
    seconds: float
    megabytes: float
    peer_seconds: float | None

    def ratio(self, unit):
        return self.seconds / (self.peer_seconds or unit)

    def cells(self, unit):
        ratio, beside = self.ratio(unit), ""
        if self.peer_seconds and ratio < 0.5:
            beside = f"{1 / ratio:,.1f} times faster than {self.row.against}"
        elif self.peer_seconds:
            beside = f"{ratio:.2f} times the time of {self.row.against}"
        time = f"{self.seconds * 1e3:,.1f}", f"{self.seconds / unit:,.2f}"
        return self.row.work, *time, f"{self.megabytes:,.0f}", beside


def measure(row):
    """Return a row's timing, or the text of one that measures for itself."""
    prepared = row.prepare()
    if isinstance(prepared, str):
        return prepared
    job, peer = prepared if row.against else (prepared, None)
    ours, memory = timed_with_memory(job)
    theirs = peer and best_time(peer, 1)
    # In turns, so that both sides meet the same spells of the machine.
    for _ in range(min(int(BUDGET * (4 if peer else 1) / (ours + (theirs or 0))), 9)):
        ours = min(ours, best_time(job, 1))
        theirs = peer and min(theirs, best_time(peer, 1))
    if peer:
        ours = min(ours, best_time(job, budget=BUDGET))
    return Timing(row, ours, memory, theirs)


def chosen(names):
    """Return the rows with these names, or from files of these names."""
    for path in sorted(Path(__file__).parent.glob("*.py"), key=lambda path: path.stem != "kernels"):
        import_module(path.stem)
    known = {name: {name, row.prepare.__module__} for name, row in ROWS.items()}
    if unknown := set(names).difference(*known.values()):
        sys.exit(f"there is no row {', '.join(unknown)}; give any of {', '.join(ROWS)}")
    return {
        name: row
        for name, row in ROWS.items()
        if (known[name] & set(names) if names else not row.is_slow)
    }


def main():
    warnings.simplefilter("ignore", rx.RankmixWarning)
    timings, lines = {}, []
    for name, row in chosen(sys.argv[1:]).items():
        try:
            timings[name] = found = measure(row)
        except (ImportError, OSError, rx.RankmixError) as error:
            tell(f"{name} was not run: {error}")
        else:
            tell(name, found if isinstance(found, str) else found.cells(yardstick(1))[1:])
    unit = yardstick()
    for name, found in timings.items():
        is_text = isinstance(found, str)
        lines.append((ROWS[name].work, "", "", "", found) if is_text else found.cells(unit))
        if not is_text and found.row.limit and found.ratio(unit) > found.row.limit:
            tell(f"{name} misses its limit: {found.ratio(unit):.3g} > {found.row.limit:.3g}")
    print_table(["Work", "ms", "Y", "Peak MB", "Beside"], lines)
    print(f"\nY = {unit * 1e3:.1f} ms, on {rx.get_threads()} threads.")


if __name__ == "__main__":
    main()
