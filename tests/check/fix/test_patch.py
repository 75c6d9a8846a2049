"""A fix as a diff, and as a change to the files. The edits are given here, so nothing is searched for."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from manualbp.check import assert_correct, checking
from manualbp.check.fix.patch import with_fix
from manualbp.check.fix.writing import edited, write
from manualbp.check.options import Options
from manualbp.check.report.report import Report
from manualbp.grade import choosing

WRONG, RIGHT = Report("wrong", "It climbs.", source="net.py"), Report("correct", "It descends.", source="net.py")
PROVED = "With this change, every step follows the gradient."
BEFORE = "import layers\n# café\nfor step in steps:\n\tw += slope  # découpé\nprint(w)\n"
AFTER = BEFORE.replace("+=", "-=")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def fixed(path, before, after, **options):
    return with_fix(WRONG, Path(path), before, after, PROVED, Options(**options))


def saved(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)


def notebook(*cells, lines=True, **layout):
    code = [{"cell_type": "code", "source": cell.splitlines(True) if lines else cell} for cell in cells]
    decoy = {"cell_type": "markdown", "metadata": {"source": 1}, "source": code[-1]["source"] and BEFORE}
    return json.dumps({"cells": [decoy, *code], "nbformat": 4}, **layout)


@pytest.fixture
def both_ways(program):
    """Both git apply and --fix turn the files into these bytes."""

    def check(report, expected):
        old = {name: Path(name).read_bytes() for name in expected}
        subprocess.run([program("git"), "apply", "--whitespace=nowarn"], input=report.repair.patch, check=True)
        assert {name: Path(name).read_bytes() for name in expected} == expected
        for name, content in old.items():
            saved(name, content)
        write(report.repair.changes)
        assert {name: Path(name).read_bytes() for name in expected} == expected

    return check


@pytest.mark.parametrize(
    ("text", "save"),
    [
        (BEFORE, str.encode),
        (BEFORE, lambda text: text.replace("\n", "\r\n").encode()),
        (BEFORE.rstrip(), lambda text: text.replace("\n", "\r").encode() + b"\r"),
        (BEFORE, lambda text: text.replace("é\n", "é\r\n").encode()),
        (BEFORE, lambda text: text.encode("utf-8-sig")),
        ("w += 1\n", lambda text: text.encode("utf-8-sig")),
        ("# coding: latin-1\n" + BEFORE, lambda text: text.encode("latin-1")),
        (BEFORE.rstrip(), str.encode),
        ("x = 1\nw += 1", lambda text: text.replace("\n", "\r\n").encode()),
        ("\f\n# a\u2028b\n" + BEFORE, str.encode),
    ],
)
def test_a_file_keeps_the_way_it_was_saved(both_ways, text, save):
    after = text.replace("+=", "-=")
    report = fixed(saved("net.py", save(text)), {"net.py": text}, {"net.py": after})
    assert after.split("-=")[1].split("\n")[0] in report.diff
    both_ways(report, {"net.py": save(after)})


@pytest.mark.parametrize(
    "save",
    [
        lambda *cells: notebook(*cells, indent=1, ensure_ascii=False) + "\n",
        lambda *cells: "\ufeff" + notebook(*cells, indent=2).replace("\n", "\r\n"),
        lambda *cells: notebook(*cells, lines=False, separators=(",", ":")),
        lambda *cells: notebook(*(cell.replace("\n", "\r\n") for cell in cells), indent=1),
    ],
)
def test_only_the_source_of_a_notebooks_cell_changes(both_ways, save):
    before = {"n.ipynb, code cell 2": BEFORE, "n.ipynb, code cell 3": "a = 1\nb = 2"}
    after = {"n.ipynb, code cell 2": AFTER, "n.ipynb, code cell 3": "b = 2\nc = 'x'\na = 1"}
    report = fixed(saved("n.ipynb", save(BEFORE, *before.values())), before, after)
    assert "Change n.ipynb, code cell 2, line 4\n" in str(report)
    both_ways(report, {"n.ipynb": save(BEFORE, *after.values()).encode()})


LINES = st.lists(st.sampled_from(["", "a", "b = 'é'", '\t"\\', "source"]), min_size=2, max_size=6).map("\n".join)


@given(LINES, LINES, st.sampled_from(["\n", "\r\n"]))
def test_lines_may_be_added_moved_and_removed(before, after, end):
    old, new = before.replace("\n", end), after.replace("\n", end)
    assert edited(old.encode(), None, before, after) == new.encode()
    assert edited(notebook(old, indent=1).encode(), 1, before, after) == notebook(new, indent=1).encode()


def test_several_files_with_odd_names_from_inside_a_repository(both_ways, program):
    subprocess.run([program("git"), "init", "-q", ".."], check=True)
    path = saved('my "café" (1)/net.py', BEFORE)
    saved(path.parent / "layers.py", "from lib.slopes import *\n")
    saved("lib/slopes.py", "s = 1\n")
    before = {"net.py": BEFORE, "../lib/slopes.py": "s = 1\n"}
    report = fixed(path, before, {"net.py": AFTER, "../lib/slopes.py": "s = 2\n"})
    both_ways(report, {path: AFTER.encode(), "lib/slopes.py": b"s = 2\n"})


def test_a_link_and_the_permissions_stay(both_ways):
    saved("real/net.py", BEFORE).chmod(0o750)
    Path("link.py").symlink_to("real/net.py")
    report = fixed("link.py", {"net.py": BEFORE}, {"net.py": AFTER})
    write(report.repair.changes)
    assert Path("link.py").is_symlink() and Path("link.py").stat().st_mode & 0o777 == 0o750
    saved("link.py", BEFORE)
    both_ways(report, {"real/net.py": AFTER.encode()})


@pytest.mark.parametrize(
    ("label", "text", "options"),
    [
        ("net.py", BEFORE + "\n", {}),
        ("net.py, code cell 1", BEFORE, {}),
        ("missing.py", BEFORE, {}),
        ("unused.py", BEFORE, {}),
        ("../layers.py", BEFORE, {"root": Path()}),
        ("layers.py", "x = 1\n", {"root": Path("net.py")}),
        ("layers.py", "x = 1\n", {"adapter": Path("layers.py")}),
    ],
)
def test_only_the_programs_own_text_gets_a_fix(label, text, options):
    for name in ("net.py", "unused.py", "../layers.py"):
        saved(name, BEFORE)
    saved("layers.py", "x = 1\n")
    assert fixed("net.py", {label: text}, {label: AFTER}, **options) is WRONG


def test_an_edit_that_is_empty_or_cannot_be_saved_is_no_fix():
    text = "# coding: latin-1\nw += 1\n"
    saved("net.py", text)
    assert fixed("net.py", {"net.py": text}, {"net.py": text}) is WRONG
    assert fixed("net.py", {"net.py": text}, {"net.py": text + "λ = 1\n"}) is WRONG
    assert fixed("net.py", {}, {"net.py": AFTER}) is WRONG


@pytest.fixture
def two_changes():
    before = {"net.py": BEFORE, "layers.py": "x = 1\n"}
    for name, text in before.items():
        saved(name, text)
    return fixed("net.py", before, {"net.py": AFTER, "layers.py": "x = 2\n"}).repair.changes


def contents():
    return {path.name: path.read_bytes().decode() for path in Path().iterdir()}


def test_nothing_is_written_once_a_file_has_changed(two_changes):
    saved("layers.py", "x = 3\n")
    with pytest.raises(ValueError, match=r"layers\.py has changed since it was checked"):
        write(two_changes)
    assert contents() == {"net.py": BEFORE, "layers.py": "x = 3\n"}


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("failing", [0, 1])
def test_the_files_are_written_all_or_none(two_changes, monkeypatch, error, failing):
    calls = iter(range(9))

    def fsync(descriptor):
        if next(calls) == failing:
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(type(error)):
        write(two_changes)
    assert contents() == {"net.py": BEFORE, "layers.py": "x = 1\n"}


@pytest.fixture
def net(monkeypatch):
    """A file that is wrong, with a fix, for as long as it adds the slope."""

    def check_file(path, target, options):
        if "+=" not in path.read_bytes().decode():
            return RIGHT
        return with_fix(WRONG, path, {path.name: BEFORE}, {path.name: AFTER}, PROVED, options)

    monkeypatch.setattr(checking, "check_file", check_file)
    monkeypatch.setattr(choosing, "check_file", check_file)
    return saved("net.py", BEFORE)


SHOWN = f"""net.py, line 4
    for step in steps:
  -     w += slope  # découpé
  +     w -= slope  # découpé
    print(w)
{PROVED}
"""


def test_the_report_ends_with_the_fix_and_only_fix_writes_it(cli, net):
    assert cli("check", net) == (1, f"WRONG: net.py. It climbs.\n\nChange {SHOWN}")
    diff = json.loads(cli("check", net, "--json")[1])["diff"]
    assert diff.startswith("--- a/net.py\n+++ b/net.py\n@@ -1,5 +1,5 @@\n")
    assert cli("check", net, "--diff") == (1, diff)
    assert contents() == {"net.py": BEFORE}
    assert cli("check", net, "--fix") == (0, f"Changed {SHOWN}\n{RIGHT}\n")
    assert contents() == {"net.py": AFTER}
    assert cli("check", net, "--fix") == (0, f"{RIGHT}\n\nNothing was changed, since it is correct.\n")
    assert json.loads(cli("check", net, "--json")[1])["diff"] is None


def test_without_a_proved_fix_nothing_is_changed(cli, net):
    saved(net, "w += 2\n")
    assert cli("check", net, "--fix") == (1, f"{WRONG}\n\nNothing was changed, since no fix was proved.\n")
    assert contents() == {"net.py": "w += 2\n"}


@pytest.mark.parametrize("hint", ["where", "why", "fix"])
def test_only_the_fullest_hint_gives_the_fix_away(cli, net, hint):
    saved("class/ann.py", BEFORE)
    cli("grade", "class", "--hint", hint, "--feedback", "feedback", "--csv", "table.csv")
    cli("check", net, "--hint", hint, "--gradescope", "results.json")
    with pytest.raises(AssertionError) as raised:
        assert_correct(net, hint=hint)
    outputs = [cli("check", net, "--hint", hint, *more)[1] for more in ([], ["--json"], ["--diff"])]
    outputs += [str(raised.value), Path("results.json").read_text(), next(Path("feedback").iterdir()).read_text()]
    assert ["w -= slope" in output for output in outputs] == [hint == "fix"] * 6
    assert "w -= slope" not in Path("table.csv").read_text()


@pytest.mark.parametrize("other", [["--hint", "why"], ["--gradescope", "results.json"], ["--json"], ["--diff"]])
def test_fix_refuses_options_that_clash(cli, net, other):
    status, printed = cli("check", net, "--fix", *other)
    assert status == 2 and other[0] in printed
    assert contents() == {"net.py": BEFORE}
