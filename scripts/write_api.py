"""Write docs/api.md from the docstrings of the public API."""

import functools
import inspect
import re
from pathlib import Path

import rankmix as rx
from rankmix import expressions

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
HEAD = """\
# API reference

Written from the docstrings by `scripts/write_api.py`; `help()` also shows their examples.
`data` is a `Rankings`, Python lists, a list Series, or a table with one list column.
"""
SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)


def signature(function: object) -> str:
    """Write the parameters with their defaults, and without types."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in ("self", "cls")
    ]
    return re.sub(r"<class '[\w.]*?(\w+)'>", r"\1", str(inspect.Signature(parameters)))


def markdown(docstring: str | None) -> str:
    """Turn a numpy-style docstring into Markdown, less its examples."""
    first, *rest = SECTION.split(inspect.cleandoc(docstring or "").replace("``", "`"))
    parts = [
        first,
        *(body for title, body in zip(rest[::2], rest[1::2], strict=True) if title != "Examples"),
    ]
    text = "\n\n".join(part.strip("\n") for part in parts) + "\n"
    text = re.sub(r"^([\w*][\w*, ]*) : (.*)\n((?:    .*\n)*)", entry, text, flags=re.MULTILINE)
    return re.sub(
        r"^(\w[\w. ]*)\n((?:    .*\n)+)",
        lambda m: f"Returns `{m[1]}`. {' '.join(m[2].split())}\n",
        text,
        flags=re.MULTILINE,
    ).strip()


def entry(match: re.Match[str]) -> str:
    """Write a parameter or an attribute as an item of a list."""
    meaning = " ".join(match[3].split())
    return f"- `{match[1]}` ({match[2]})" + (f": {meaning}\n" if meaning else "\n")


def describe_class(title: str, cls: type) -> list[str]:
    """Describe a class with its own members, and those of bases that have no section."""
    public = {getattr(rx, name) for name in rx.__all__ if inspect.isclass(getattr(rx, name))}
    is_built = issubclass(cls, rx.Model) and not inspect.isabstract(cls)
    bases = [base.__name__ for base in cls.__mro__[1:] if base in public]
    lines = [
        f"## {title}",
        *[f"`{title}{signature(cls.__init__)}`"] * is_built,
        markdown(cls.__doc__),
    ]
    lines += [f"It also has the members of [{base}](#{base.lower()})." for base in bases[:1]]
    members = {}
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("rankmix") and (base is cls or base not in public):
            members |= vars(base)
    for name, member in members.items():
        if name.startswith("_"):
            continue
        if isinstance(member, property | functools.cached_property):
            lines.append(f"**`.{name}`**: {markdown(member.__doc__)}")
        elif inspect.isroutine(member):
            method = getattr(cls, name)
            lines.append(f"**`.{name}{signature(method)}`**: {markdown(method.__doc__)}")
    return lines


def describe(title: str, value: object) -> list[str]:
    """Describe a public class, function or module."""
    if inspect.isclass(value):
        return describe_class(title, value)
    if inspect.ismodule(value):
        inner = [name for name in value.__all__ if name not in rx.__all__ or value is rx.plot]
        parts = (describe(f"{title}.{name}", getattr(value, name)) for name in inner)
        return [f"## {title}", markdown(value.__doc__), *(line for part in parts for line in part)]
    if callable(value):
        return [f"## {title}", f"`{title}{signature(value)}`", markdown(value.__doc__)]
    return []


def page() -> str:
    """Return the whole reference."""
    names = sorted(rx.__all__, key=str.lower)
    sections = {name: lines for name in names if (lines := describe(name, getattr(rx, name)))}
    index = ", ".join(f"[{name}](#{name.lower()})" for name in sections)
    namespace = describe_class("pl.col(...).ranking", expressions.RankingNamespace)
    return (
        "\n\n".join(
            [
                HEAD.strip(),
                index,
                *(line for lines in sections.values() for line in lines),
                *namespace,
            ]
        )
        + "\n"
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
