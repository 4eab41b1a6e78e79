"""Whatever a command advises, in an error, a warning or a note, can be followed."""

import ast
import inspect
import re
import shlex
import sys
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import panels
import rankmix as rx
from rankmix import cli
from rankmix.cli import advice, inputs, outputs
from rankmix.errors import Cure, Message, cure, for_shell
from worth_oracles import contests

COMMANDS = advice.flags_of(cli.app)
ECHO = shlex.join([sys.executable, "-S", "-c", "print('first')"])
LINES = [
    *(f"{name} slots.csv" for name in ("analyze", "crowd", "audit", "fit", "consensus", "panel")),
    *(f"{name} genes.csv" for name in ("analyze", "consensus -m rra", "audit", "crowd")),
    *(
        f"{name} contests.csv"
        for name in ("analyze", "crowd", "audit", "panel", "compare -m mallows")
    ),
    *(f"{name} a.run b.run" for name in ("analyze", "panel", "crowd")),
    *(f"{name} camps.csv" for name in ("analyze", "crowd", "fit -m mallows --bootstrap 20")),
    "analyze apart.csv",
    "crowd apart.csv",
    "panel tops.csv",
    "fit contests.csv -m mallows",
    "fit contests.csv --effects nothing",
    "fit contests.csv --cluster row,task",
    "fit contests.csv --bootstrap 20 --task ''",
    "fit genes.csv -m plackett-luce --penalty 0",
    "fit genes.csv -m plackett-luce --cluster task",
    "fit ties.csv -m plackett-luce --ties half",
    "fit ties.csv -m noisy-sort",
    "crowd ties.csv --per-task",
    "consensus ties.csv --out genes.csv",
]

#: Between them, these use every flag that any message names.
FOLLOWED = [
    "inspect contests.csv --a a --b b --winner winner --voter judge --task '' --features '' "
    "--weight '' --survey-weight '' --traits '' --time '' --local '' --unlisted unseen",
    "inspect ties.csv --format csv --encoding utf-8 --missing NA --question 1 "
    "--skip-odd-rows --write-ins keep --items a,b,c,d",
    "inspect wide.csv --layout places --columns x,y,z --n-items 5",
    "inspect slots.csv --column ranking",
    "inspect wide.csv --item x --rank r --voter day",
    "inspect wide.csv --item x --score r --voter day",
    "inspect wide.csv --a x --b y --scores r,s --time day --dates dmy",
    "inspect wide.csv --a x --b y --counts r,s",
    "inspect wide.csv --a x --b y --judges won,also",
    "inspect wide.csv --shown x,y,z --ranks r,s,t",
    "inspect wide.csv --shown x,y,z --best won --worst z",
    "inspect book.xlsx --sheet 1",
    "consensus ties.csv --method kemeny --time-limit 5 --no-stream --out genes.csv --force",
    "fit ties.csv -m mallows --metric kendall --break-ties --check 1 --save m.json --json",
    "fit camps.csv -m mallows --posterior --draws 100 --prior 1,0.1 --voters v.csv",
    "fit contests.csv --ties half --penalty 1 --effects first --no-item-worths --cluster row",
    "rate wide.csv --a x --b y --winner won --time '' --teams + --save r.json",
    "predict r.json wide.csv --item x --event day",
    "groups wide.csv --column x --traits y --permutations 9",
    "fit ties.csv --keep-untouched",
    "audit contests.csv --gold-judge 0",
    "crowd slots.csv --per-task",
    "crowd camps.csv --gold gold.csv",
    "design items.txt --size 2 --rows 3 --voters 2",
    f"tournament items.txt --budget 3 --journal j.jsonl --judge {shlex.quote(ECHO)}",
]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, joined = (
        np.random.default_rng(0),
        pl.col("ranking").cast(pl.List(pl.String)).list.join(">"),
    )
    panels.simulate([1.5] * 4, 20, items=3)[0].with_columns(joined).write_csv("slots.csv")
    panels.simulate([0.5] * 4, 20, items=6, k=2)[0].with_columns(joined).write_csv("tops.csv")
    contests(300, 4, 0, judges=5, first=2.0)[0].write_csv("contests.csv")
    genes = [["g0", *(f"g{i + 1}" for i in rng.permutation(500)[:30])] for _ in range(4)]
    rx.write(genes, "genes.csv")
    rx.write([["a", {"b", "c"}], ["c", "b", "a"]] * 5, "ties.csv")
    camps = [list("abcd")] * 18 + [list("dcba")] * 6
    rx.write(rx.Rankings.from_lists(camps, voter=np.arange(24) // 3), "camps.csv")
    ids = {"task": [0, 1] * 9, "voter": np.arange(18) // 6, "unlisted": "unseen"}
    rx.write(rx.Rankings.from_lists([["a", "b"], ["c", "d"]] * 9, **ids), "apart.csv")
    rx.write([list("abcd")], "gold.csv")
    Path("items.txt").write_text("a\nb\nc\n")
    rows = (f"{a},{b},z,{1 + (a == 'b')},{2 - (a == 'b')},3,{a},{b},0{day}/02/2020\n"
            for day in range(1, 5) for a, b in ("ab", "ba"))  # fmt: skip
    Path("wide.csv").write_text("x,y,z,r,s,t,won,also,day\n" + "".join(rows))
    pl.read_csv("ties.csv").write_excel("book.xlsx")
    for tag in "ab":
        hits = (f"{t} Q0 d{t}{d} {d} {-d} {tag}\n" for t in range(3) for d in range(4))
        (tmp_path / f"{tag}.run").write_text("".join(hits))


def run(words, monkeypatch):
    """Return a command's exit code, and the cures that it offered."""
    cures = []

    def noted(text):
        cures.extend(part for part in Message(text).parts if isinstance(part, Cure))
        return for_shell(text)

    for module in (cli, inputs, outputs):
        monkeypatch.setattr(module, "for_shell", noted)
    with pytest.raises(SystemExit) as stop:
        cli.main(words)
    return stop.value.code, {offer.shell: offer for offer in cures}.values()


@pytest.mark.parametrize("line", LINES)
def test_advice_names_flags_that_the_command_has_and_leads_to_a_result(line, files, monkeypatch):
    words = shlex.split(line)
    code, cures = run(words, monkeypatch)
    paths, followed = [word for word in words[1:3] if "." in word] or [words[3]], []
    for offer in cures:
        other = re.search(r"rankmix (\w+)", offer.shell)
        name = other[1] if other and other[1] in COMMANDS else words[0]
        assert set(advice.FLAG.findall(offer.shell)) <= COMMANDS[name], offer.shell
        if offer.options and "--" in offer.shell and offer.shell not in line:
            flags = shlex.split(offer.shell[offer.shell.index("--") :].rstrip("."))
            start = words if name == words[0] else [name, *paths]
            followed.append(run([*start, *flags], monkeypatch)[0])
    assert 2 not in [code, *followed]
    assert not followed or 0 in followed


@cache
def named_in_the_source():
    """Return the flags and the keywords in all the package's texts, but for its docstrings."""
    flags, keywords = set(), set()
    for path in Path(rx.__file__).parent.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "cure":
                names = re.findall(r"{(\w+)}", str(getattr(node.args[0], "value", "")))
                keywords.update(names)
                flags.update("--" + name.replace("_", "-") for name in names)
            is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if is_text and node not in docstrings and "cli" not in path.parts[-2:]:
                flags.update(set(advice.FLAG.findall(node.value)) - {"--no-"})
                if not re.search("[<>]", node.value):
                    keywords.update(re.findall(r"(?<=[ (])([a-z_]+)=(?![=a-z]+_)", node.value))
    return flags, keywords


def test_every_flag_that_a_message_names_is_followed():
    followed = {flag.replace("--no-item", "--item") for line in FOLLOWED for flag in line.split()}
    # No command sets `tail`, so none is told to.
    assert named_in_the_source()[0] - followed == {"--tail"}


def test_following_a_flag_gives_a_result(files, monkeypatch, capsys):
    failed = [line for line in FOLLOWED if run(shlex.split(line), monkeypatch)[0]]
    assert not failed, capsys.readouterr().err


def test_every_keyword_that_a_message_names_is_a_public_one():
    public = [getattr(owner, name) for owner in (rx, rx.plot) for name in owner.__all__]
    public += [
        getattr(kind, name) for kind in public if inspect.isclass(kind) for name in dir(kind)
    ]
    known = set(cli.options.READING)
    for call in filter(lambda call: inspect.isfunction(call) or inspect.ismethod(call), public):
        if call.__module__.startswith("rankmix") and call.__name__[0] != "_":
            known.update(inspect.signature(call).parameters)
    # Only the command has `force`.
    assert named_in_the_source()[1] - known == {"force"}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_says_where_the_flags_that_it_lacks_are(command):
    for keyword in named_in_the_source()[1]:
        (bare,) = (part for part in cure(f"{{{keyword}}}").parts if part)
        said = advice.spelt(cli.app, command, bare)
        others = re.search(r"in rankmix (.*)\)", said)
        takers = re.split(", | or ", others[1]) if others else [command]
        assert said == f"{keyword}= (in Python)" or all(bare.shell in COMMANDS[n] for n in takers)
