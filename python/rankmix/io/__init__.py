"""Reading and writing files.

A file becomes a `sheet.Sheet`. The detectors of `layouts` propose options that read it, `questions`
takes the best or refuses, and that layout's reader gives `marks`, which are cleaned into
`Rankings`. Files of ballots, such as PrefLib's, give their marks directly.
"""

from rankmix.io.opening import examine, opened, read
from rankmix.io.reader import find_columns, format_of, read_table
from rankmix.io.several import has_tasks, read_lists, read_tasks
from rankmix.io.writer import write, write_table, write_trec

__all__ = [
    "examine",
    "find_columns",
    "format_of",
    "has_tasks",
    "opened",
    "read",
    "read_lists",
    "read_table",
    "read_tasks",
    "write",
    "write_table",
    "write_trec",
]
