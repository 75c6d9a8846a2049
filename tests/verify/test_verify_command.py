import json
from pathlib import Path

import pytest
from hypothesis import given

from manualbp.verify import Case, cases, entries, files

CASE = {"thetas": [[[0.1, 0.2, 0.3]]], "X": [[1, 2]], "Y": [[1]], "lam": 0.5, "note": "é"}


@pytest.mark.slow
def test_a_seed_gives_the_same_report_and_leaves_no_files(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, text = cli("verify", "--cases", 40, "--seed", 3)
    assert (status, text) == cli("verify", "--cases", 40, "--seed", 3)
    assert status == 0
    assert all(part in text for part in ["on 40 cases", "past a block", "same install", "Worst error", "Inconclusive"])
    assert not list(tmp_path.iterdir())


def test_a_disagreement_exits_1_with_a_case_that_replays(cli, tmp_path, monkeypatch):
    right = entries.cost
    monkeypatch.setattr(entries, "cost", lambda *arguments: right(*arguments) + 1e-3)
    status, text = cli("verify", "--cases", 20, "--seed", 0)
    assert status == 1
    assert "cost() is" in text and "Another install may draw other cases" in text
    (tmp_path / "case.json").write_text(next(line for line in text.splitlines() if line.startswith("{")))
    assert cli("verify", tmp_path / "case.json")[0] == 1
    monkeypatch.undo()
    assert cli("verify", tmp_path / "case.json")[0] == 0


def test_a_list_of_cases_with_notes(cli):
    status, text = cli("verify", Path(__file__).parents[1] / "data" / "published.json")
    assert (status, "on 5 cases" in text) == (0, True)


@given(cases())
def test_whatever_is_drawn_can_be_replayed_exactly(case):
    again = Case.from_json(case.to_json())
    assert again.to_dict() == case.to_dict()
    assert again.X.dtype == case.X.dtype


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    path = tmp_path / "case.json"
    path.write_text(json.dumps(CASE, indent=1, ensure_ascii=False), encoding=encoding, newline="\r\n")
    assert files.read_cases(path)[0][0].to_dict() == Case.from_dict(CASE).to_dict()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"X": [[1]],\n "Y": [[1],]}', "line 2"),
        ("", "not valid JSON"),
        ("[]", "empty list"),
        ("[" * 100_000, "deeper"),
        ("3", "expected a case"),
        ('{"lam": 1, "lam": 2}', "twice"),
        (json.dumps(CASE | {"lambda": 1}), 'slip for "lam"'),
        (json.dumps(CASE | {"hiden": "tanh"}), 'slip for "hidden"'),
        (json.dumps(CASE).replace('"X"', '"x"'), 'slip for "X"'),
        (json.dumps({"X": [[1]], "Y": [[1]]}), '"thetas" is missing'),
        (json.dumps([CASE, CASE | {"X": [[1, 2], [3]]}]), "case 2: X is ragged"),
        (json.dumps(CASE | {"Y": [[1, 0]]}), "expected (1, 1)"),
        (json.dumps(CASE | {"X": [[1, float("nan")]]}), "NaN"),
        (json.dumps(CASE | {"lam": None}), "lam is None"),
        (json.dumps(CASE | {"hidden": "\x1b[2J"}), r"\x1b"),
        (json.dumps(CASE | {"thetas": [[[0, 1e200, 1e200]]]}), "overflows"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_file_is_explained(cli, tmp_path, text, message):
    (tmp_path / "case.json").write_text(text)
    status, printed = cli("verify", tmp_path / "case.json")
    assert status == 2
    assert message in printed


def test_missing_and_oversized_files(cli, tmp_path, monkeypatch):
    assert cli("verify", tmp_path / "none.json") == (2, f"manualbp: {tmp_path}/none.json: No such file or directory\n")
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    (tmp_path / "case.json").write_text(json.dumps(CASE))
    assert "over the limit" in cli("verify", tmp_path / "case.json")[1]
