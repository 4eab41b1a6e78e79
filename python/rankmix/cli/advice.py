"""Cures as one command may offer them: a flag that it lacks comes with the command that has it."""

from __future__ import annotations

import re
from functools import cache

import typer

from rankmix._base.text import listed
from rankmix.errors import Cure

FLAG = re.compile(r"(?<![\w'\"-])--[a-z][a-z-]*")


@cache
def flags_of(app: typer.Typer) -> dict[str, set[str]]:
    """Return each command's flags."""
    commands = typer.main.get_command(app).commands  # type: ignore[attr-defined]
    return {
        name: {flag for own in command.params for flag in (*own.opts, *own.secondary_opts)}
        for name, command in commands.items()
    }


def spelt(app: typer.Typer, command: str, cure: Cure) -> str:
    """Word a cure for the user of `command`."""
    named = set(FLAG.findall(cure.shell))
    if not named or re.search(r"\brankmix \w", cure.shell):
        return cure.shell
    takers = [name for name, flags in flags_of(app).items() if named <= flags]
    if not takers:
        # Otherwise it is a sentence, and what looks like a flag is a label in it.
        return f"{cure.python} (in Python)" if FLAG.match(cure.shell) else cure.shell
    if command in takers:
        return cure.shell
    said = cure.shell.removesuffix(".")
    return f"{said} (in rankmix {listed(takers[:3], 'or')}){cure.shell[len(said) :]}"
