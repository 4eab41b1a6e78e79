"""Run every example in the README and the manual, and follow every link."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n", re.MULTILINE | re.DOTALL)


def squeezed(text):
    return " ".join(text.split())


@pytest.mark.filterwarnings("ignore::rankmix.RankmixWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    """A page's blocks run in order. An `output` block is part of what the one before it prints."""
    monkeypatch.chdir(tmp_path)
    text, names, printed = page.read_text(encoding="utf-8"), {"__name__": "__main__"}, ""
    assert text.count("\n```") == 2 * len(BLOCK.findall(text)), "a block is indented or unclosed"
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            printed = capsys.readouterr().out
        elif language == "console":
            for line in re.findall(r"^\$ (rankmix .*)", code, re.MULTILINE):
                command = [sys.executable, "-m", *shlex.split(line, comments=True)]
                result = subprocess.run(command, capture_output=True, encoding="utf-8")
                assert result.returncode == 0, result.stderr
        elif language == "output":
            assert squeezed(code) in squeezed(printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", re.sub(r"`[^`]*`", "", prose))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_reference_is_current():
    page = runpy.run_path(str(ROOT / "scripts" / "write_api.py"))["page"]()
    stale = "run python scripts/write_api.py"
    assert page == (ROOT / "docs" / "api.md").read_text(encoding="utf-8"), stale
