"""Run every example in the README and the manual, and follow every link."""

import io
import re
import shlex
import shutil
import sys
from pathlib import Path

import polars as pl
import pytest

import rankmix as rx
from panels import simulate
from rankmix.cli import main
from rankmix.models.catalog import CATALOG

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n", re.MULTILINE | re.DOTALL)
COLUMNS = {"Top-k": "top_k", "Ties": "ties", "Subsets": "subsets", "Scan": "scans"}
CLAIMS = {"yes": {True}, "": {False}}
MAX_ITEMS = rx.Mallows.support.max_items
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    """Make the files that stand, in shell examples, for the reader's own."""
    folder = tmp_path_factory.mktemp("files")
    drinks = ["tea", "coffee", "milk", "cola", "juice"]
    poll = rx.ConcentricMallows(drinks, [2.0, 0.2], [0.4, 0.6]).sample(200, k=3, seed=0)
    poll.to_ranks().write_excel(folder / "survey.xlsx")
    for name in ("ballots.csv", "races.csv"):
        rx.write(poll, folder / name)
    (folder / "lists").mkdir()
    poll.to_polars().write_parquet(folder / "lists" / "0.parquet")

    panel, _ = simulate([1.5, 1.0, 0.5, 0.0], 40)
    names = pl.col("ranking").list.eval(pl.format("answer {}", pl.element()))
    panel.with_columns(names.list.join(" > ")).write_csv(folder / "judgments.csv")
    renamed = panel.select(prompt="task", judge="voter", answers=names)
    renamed.write_ndjson(folder / "judgments.jsonl")

    genes = rx.Mallows([f"G{number}X" for number in range(50)], 0.2).sample(3, k=10, seed=0)
    studies = dict(zip(["liver", "lung", "skin"], genes.to_lists(), strict=True))
    pl.DataFrame(studies).write_csv(folder / "genes.csv")
    (folder / "studies").mkdir()
    for study, ranking in studies.items():
        (folder / "studies" / f"{study}.txt").write_text("\n".join(ranking))
    for tag, ranking in zip(["bm25", "dense"], studies.values(), strict=False):
        lines = (f"1 Q0 {name} {j + 1} {10 - j} {tag}\n" for j, name in enumerate(ranking))
        (folder / f"{tag}.run").write_text("".join(lines))
    return folder


def squeezed(text):
    return " ".join(text.split())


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
    page, readers_files, tmp_path, monkeypatch, capsys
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
        elif language == "output":
            assert squeezed(code) in squeezed(printed)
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
