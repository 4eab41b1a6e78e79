"""Run every example in the README and the manual, and follow every link."""

import io
import re
import runpy
import shlex
import shutil
import sys
import textwrap
from difflib import SequenceMatcher
from pathlib import Path

import pytest

import rankmix as rx
from rankmix.cli import main
from rankmix.models.catalog import CATALOG

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n", re.MULTILINE | re.DOTALL)
FIGURE = re.compile(r"(-?\d+\.\d+|\d+(?=%))")
GAP = "[...]\n"
COLUMNS = {"Top-k": "top_k", "Ties": "ties", "Subsets": "subsets", "Scan": "scans"}
CLAIMS = {"yes": {True}, "": {False}}
MAX_ITEMS = rx.Mallows.support.max_items
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    """Make the files that stand, in shell examples, for the reader's own."""
    folder = tmp_path_factory.mktemp("files")
    runpy.run_path(str(ROOT / "examples" / "sample_files.py"))["write"](folder)
    return folder


def squeezed(text):
    return " ".join(text.split())


def is_shown(excerpt, printed):
    """Say whether a text was printed. Sampled figures vary by machine, so decimals may stray 5%."""
    parts = FIGURE.split(squeezed(excerpt))
    pattern = FIGURE.pattern.join(map(re.escape, parts[::2]))
    return any(
        all(
            abs(float(shown) - float(real))
            <= max(0.05 * abs(float(real)), 1.5 / 10 ** len(shown.partition(".")[2]))
            for shown, real in zip(parts[1::2], found.groups(), strict=True)
        )
        for found in re.finditer(pattern, squeezed(printed))
    )


def refreshed(excerpt, printed):
    """Return the printed lines that are most like an excerpt."""
    if squeezed(excerpt) in squeezed(printed):
        return excerpt
    lines, count = printed.splitlines(), len(excerpt.splitlines())
    spans = [
        "".join(textwrap.fill(line, 100) + "\n" for line in lines[start : start + size])
        for start in range(len(lines))
        for size in range(max(count - 3, 1), count + 1)
    ]
    return max(spans, key=lambda span: SequenceMatcher(None, excerpt.split(), span.split()).ratio())


def test_an_excerpt_may_stray_in_its_decimals_alone():
    printed = "Data: 640 games.\n  1  Spain  3.77  58%\n"
    assert is_shown("1 Spain 3.75 59%", printed)
    assert not any(is_shown(text, printed) for text in ("641 games", "Spain 3.2", "Italy 3.77"))
    assert refreshed("1 Spain 3.2 58%\n", printed) == "  1  Spain  3.77  58%\n"


def expanded(word, command):
    """Expand a glob as the shell does: unless it is quoted."""
    is_glob = "*" in word and word in command.split()
    return sorted(map(str, Path().glob(word))) if is_glob else [word]


def run_pipeline(line, monkeypatch, capsys):
    """Run a line of rankmix commands in this process, which saves a start-up for each."""
    printed = ""
    for command in line.split(" | "):
        program, *words = shlex.split(command, comments=True)
        assert program == "rankmix"
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(printed.encode())))
        with pytest.raises(SystemExit) as ending:
            main([argument for word in words for argument in expanded(word, command)])
        printed, errors = capsys.readouterr()
        assert ending.value.code == 0, f"{command}\n{errors}"
    return printed


@pytest.mark.filterwarnings("ignore::rankmix.RankmixWarning")
@each_page
def test_examples_run_and_print_what_the_page_shows(
    page, readers_files, tmp_path, monkeypatch, capsys, pytestconfig
):
    """A page's blocks run in order. An `output` block is part of what the one before it prints."""
    monkeypatch.chdir(shutil.copytree(readers_files, tmp_path / "files"))
    text, names, printed = page.read_text(encoding="utf-8"), {"__name__": "__main__"}, ""
    assert text.count("\n```") == 2 * len(BLOCK.findall(text)), "a block is indented or unclosed"
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            printed = capsys.readouterr().out
        elif language == "console":
            lines = re.findall(r"^\$ (.*)", code.replace("\\\n", ""), re.MULTILINE)
            printed = "".join(run_pipeline(line, monkeypatch, capsys) for line in lines)
        elif language == "output" and pytestconfig.getoption("--refresh-docs"):
            fresh = GAP.join(refreshed(excerpt, printed) for excerpt in code.split(GAP))
            text = text.replace(code, fresh)
            page.write_text(text, encoding="utf-8")
        elif language == "output":
            assert [part for part in code.split(GAP) if not is_shown(part, printed)] == [], printed
        elif language == "csv":
            assert any(file.read_text("utf-8").startswith(code) for file in readers_files.iterdir())
        else:
            assert not re.search(r"^rankmix ", code, re.MULTILINE), "put it in a console block"


@each_page
def test_the_targets_and_scripts_that_a_page_names_exist(page):
    text, makefile = (path.read_text(encoding="utf-8") for path in (page, ROOT / "Makefile"))
    for target in re.findall(r"(?:^|`)make ([\w-]+)", text, re.MULTILINE):
        assert f"\n{target}:" in makefile
    for path in re.findall(r"\b(?:benches|examples|fuzz|scripts|src|tests)/[\w/]+\.\w+", text):
        assert (ROOT / path).exists()


@pytest.mark.parametrize("model", dict.fromkeys(entry.model for entry in CATALOG.values()))
def test_the_table_of_models_says_what_each_accepts(model):
    """A cell is "yes" if every variant takes such data, empty if none does, and else says which."""
    lines = (ROOT / "docs" / "models.md").read_text(encoding="utf-8").splitlines()
    header, row = (
        [cell.strip() for cell in next(line for line in lines if line.startswith(start)).split("|")]
        for start in ("| Class |", f"| `{model.__name__}` |")
    )
    cells = dict(zip(header, row, strict=True))
    variants = {name: entry.support for name, entry in CATALOG.items() if entry.model is model}
    for name in variants:
        stem, *endings = re.findall(r"`([\w-]+)`", cells["Names"])
        assert name in [stem, *endings, *(stem + ending for ending in endings)]
    for column, field in COLUMNS.items():
        takes = {getattr(support, field) for support in variants.values()}
        is_limited = cells[column].startswith("to ")
        assert takes == ({True} if is_limited else CLAIMS.get(cells[column], {True, False})), column
    limit = max(support.max_items for support in variants.values())
    assert (
        cells["Items"].startswith("any") if limit == MAX_ITEMS else f"{limit:,}" in cells["Items"]
    )


@each_page
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", re.sub(r"`[^`]*`", "", prose))
    assert [target for target in targets if not (page.parent / target).exists()] == []
