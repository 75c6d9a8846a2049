"""The docs' code runs, and prints what they say it prints."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python(page, capsys):
    """A line that is only a comment is expected output."""
    namespace = {"__name__": "docs"}
    for block in blocks(page, "python"):
        exec(block, namespace)
        assert capsys.readouterr().out.splitlines() == re.findall(r"(?m)^# (.*)", block)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name)
def test_console(page, cli):
    for block in blocks(page, "console"):
        command, expected = block.split("\n", 1)
        assert cli(*shlex.split(command.removeprefix("$ manualbp ")))[1] == expected


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_code_cites_equations_that_exist():
    derived = re.findall(r"\\qquad \((\d+)\)", (ROOT / "docs" / "derivation.md").read_text(encoding="utf-8"))
    assert derived == [str(n) for n in range(1, 15)]
    cited = re.findall(r"# \((\d+)\)", (ROOT / "manualbp" / "backprop.py").read_text(encoding="utf-8"))
    assert {"1", "2", "6", "11", "13", "14"} <= set(cited) <= set(derived)
