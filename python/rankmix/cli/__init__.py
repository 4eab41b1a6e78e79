"""The ``rankmix`` command. Its exit codes are listed in docs/command-line.md."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Sequence
from contextvars import copy_context
from functools import partial
from typing import Annotated, NoReturn

import typer
from polars.exceptions import PolarsError

from rankmix import RankmixError, RankmixWarning, __version__
from rankmix.cli import (
    advice,
    analyze,
    audit,
    collect,
    compare,
    consensus,
    crowd,
    fit,
    groups,
    inspect,
    panel,
    predict,
    rate,
    sample,
    terminal,
)
from rankmix.cli.options import Command, examples, option
from rankmix.cli.replacing import forcible
from rankmix.errors import for_shell, wording_of_cures

FAILED, INTERRUPTED = 1, 130

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples(
        "rankmix inspect survey.xlsx",
        "rankmix analyze survey.xlsx --report report.html",
        "rankmix analyze --help",
    ),
)
for command, module in (
    (analyze.analyze, analyze),
    (rate.rate, rate),
    (predict.predict, predict),
    (fit.fit, fit),
    (consensus.consensus, consensus),
    (groups.groups, groups),
    (compare.compare, compare),
    (audit.audit, audit),
    (crowd.crowd, crowd),
    (panel.panel, panel),
    (sample.sample, sample),
    (inspect.inspect, inspect),
):
    app.command(cls=Command, epilog=module.EXAMPLES, no_args_is_help=True)(forcible(command))
for name, (command, epilog) in collect.COMMANDS.items():
    app.command(name, cls=Command, epilog=epilog, no_args_is_help=True)(forcible(command))


def _version(is_asked: bool) -> None:
    if is_asked:
        print(f"rankmix {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, option("Print the version.", "--version", callback=_version)] = False,
) -> None:
    """Find the true order behind rankings, the voters to trust, and how sure you can be."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command on `arguments`, or on those of the process, and exit."""
    copy_context().run(_run, sys.argv[1:] if arguments is None else arguments)
    sys.exit(0)


def _run(arguments: Sequence[str]) -> None:
    wording_of_cures.set(partial(advice.spelt, app, next(iter(arguments), "")))
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", RankmixWarning)
            warnings.showwarning = _Warnings()
            try:
                app(arguments, prog_name="rankmix")
            finally:
                sys.stdout.flush()
    except RankmixError as error:
        _fail(for_shell(error.message))
    except MemoryError:
        _fail("there is not enough memory for this; use less data, or stream it from Parquet")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:
        # Python flushes once more as it exits, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(FAILED)
    except (OSError, PolarsError) as error:
        _fail(str(error).partition("\n")[0])


def _fail(message: str) -> NoReturn:
    terminal.tell("Error:", message, "bold red")
    sys.exit(FAILED)


class _Warnings:
    """Prints each warning once, without the line of Python that raised it."""

    def __init__(self) -> None:
        self.seen: set[str] = set()

    def __call__(self, message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in self.seen:
            self.seen.add(str(message))
            text = message.args[0] if isinstance(message, RankmixWarning) else str(message)
            terminal.tell("Warning:", for_shell(text), "bold yellow")
