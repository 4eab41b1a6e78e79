"""A hook of mkdocs that gives each public name its section of the API reference."""

import rankmix


def on_page_markdown(markdown: str, **_: object) -> str:
    """Replace the page's marker. mkdocstrings cannot find names that are loaded lazily."""
    names = sorted((name for name in rankmix.__all__ if not name.startswith("_")), key=str.lower)
    sections = "\n\n".join(f"::: rankmix.{name}" for name in names)
    return markdown.replace("<!-- the public names -->", sections)
