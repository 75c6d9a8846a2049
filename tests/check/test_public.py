"""The scoring of benchmarks/public.py, and a run on files of our own."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks import public
from manualbp.check import Report
from manualbp.check.report.place import Place

ROOT = Path(__file__).parents[2]
ENTRY = public.Entry("owner/name", "1a2b3c4d", "src/net.ipynb", "wrong")


@pytest.mark.parametrize("path", sorted((ROOT / "benchmarks/lists").glob("*.json")), ids=lambda path: path.stem)
def test_a_list_names_each_file_once_and_gives_lines_only_to_wrong_ones(path):
    entries = public.read_list(path)
    assert len({str(entry) for entry in entries}) == len(entries) > 0
    assert {entry.verdict for entry in entries} <= {"correct", "wrong", "unchecked"}
    assert all(entry.verdict == "wrong" for entry in entries if entry.mistakes)


@pytest.mark.parametrize(
    ("label", "outdated", "verdict", "expected"),
    [
        ("wrong", False, "wrong", "right verdict"),
        ("wrong", False, "unchecked", "unchecked"),
        ("wrong", True, "unchecked", "right verdict"),
        ("wrong", True, "correct", "false verdict"),
        ("unchecked", False, "unchecked", "right verdict"),
        ("unchecked", False, "wrong", "false verdict"),
    ],
)
def test_a_verdict_is_scored_by_its_label(label, outdated, verdict, expected):
    assert public.scored(replace(ENTRY, verdict=label, outdated=outdated), Report(verdict, "")).verdict == expected


@pytest.mark.parametrize(
    ("file", "cell", "line", "expected"),
    [("net.ipynb", 2, 8, True), ("net.ipynb", 3, 8, False), ("net.ipynb", 2, 9, False), ("other.ipynb", 2, 8, False)],
)
def test_only_the_first_place_counts(file, cell, line, expected):
    entry = replace(ENTRY, mistakes=[{"file": "src/net.ipynb", "cell": 2, "lines": [7, 8]}])
    report = Report("wrong", "", places=(Place(file, cell, line, ""), Place("net.ipynb", 2, 7, "")))
    assert public.line_is_right(entry, report) is expected
    assert public.line_is_right(ENTRY, report) is None


@pytest.mark.slow
def test_a_run_prints_its_misses_and_its_table(tmp_path, capsys):
    for checkout, example in [("a/plain", "train.py"), ("a/pinned/1a2b3c4", "wrong_backprop.py")]:
        (tmp_path / checkout).mkdir(parents=True)
        shutil.copy(ROOT / "examples" / example, tmp_path / checkout / "net.py")
    labels = {"commit": "1a2b3c4d", "path": "net.py", "verdict": "correct"}
    files = [labels | {"repo": repo} for repo in ("a/pinned", "a/absent", "b/not-chosen")]
    files.append(labels | {"repo": "a/plain", "doubtful": True})
    (listed := tmp_path / "ours.json").write_text(json.dumps({"files": files}))

    assert public.main([str(listed), str(tmp_path), "--only", "a/", "--keep", str(tmp_path / "kept")]) == 1
    printed = capsys.readouterr().out
    assert printed.startswith("false verdict: a/pinned/1a2b3c4/net.py, labelled correct")
    assert "| ours | 1 | 0 | 1 | 0 | not labelled |" in printed
    assert printed.endswith("Not scored: 1 doubtful, 1 absent.\nabsent: a/absent/1a2b3c4/net.py\n")
    assert len(list((tmp_path / "kept").iterdir())) == 2
