"""From a download to each student's files. Only the last test runs any of them."""

import zipfile

import pytest
import yaml

from classes import HELPERS, MAIN, NG, ON_BIAS, a_class, a_zip, rows_in, snapshot, zipped
from manualbp.grade import download, gathering
from manualbp.grade.download import find_class
from manualbp.grade.gathering import gathered

UUID = "0b6f7c1e-52aa-4d09-9e31-7c20d4f8a612"
METADATA = """\
---
submission_11:
  :submitters:
  - :name: Zoë Ng
    :sid: 007
    :email: zoe@example.org
  - :name: No
    :sid:
    :email: no@example.org
  :created_at: 2025-03-01 10:00:00.000000000 Z
...
submission_12:
  :submitters:
  - :name: Bob Ray
    :sid: '12'
"""
GRADESCOPE = {
    "export/submission_metadata.yml": METADATA,
    "export/submission_metadata.csv": "",
    "export/submission_11/main.py": "z",
    "export/submission_12/hw.zip": zipped({"hw/main.py": "b"}),
}
CANVAS = {
    "ngzoë_101_9001_main-1.py": "z",
    "ngzoë_101_9002_my_2_3_helpers.py": "h",
    "raybob_LATE_102_9003_hw.zip": zipped({"hw/main.py": "b"}),
    "raybob_103_text.html": "t",
}
MOODLE = {
    "Zoë Ng_101_assignsubmission_file/main.py": "z",
    "Zoë Ng_101_assignsubmission_onlinetext/text.html": "t",
    "Bob Ray_102_assignsubmission_file_/hw.zip": zipped({"hw/main.py": "b"}),
    "Bob Ray_103_assignsubmission_file_my_main.py": "m",
    "Bob Ray_103_assignsubmission_file_helpers.py": "h",
}
PLAIN = {"ann/main.py": NG, "bob.py": ON_BIAS, "cyd.zip": zipped({"hw/main.py": "c"})}
EXPORTS = {
    "Gradescope": (
        GRADESCOPE,
        {
            ("Zoë Ng", "007"): {"main.py": "z"},
            ("No", "no@example.org"): {"main.py": "z"},
            ("Bob Ray", "12"): {"hw/main.py": "b"},
        },
    ),
    "Canvas": (
        CANVAS,
        {
            ("ngzoë", "101"): {"main.py": "z", "my_2_3_helpers.py": "h"},
            ("raybob", "102"): {"hw/main.py": "b"},
            ("raybob", "103"): {"raybob_103_text.html": "t"},
        },
    ),
    "Moodle": (
        MOODLE,
        {
            ("Zoë Ng", "101"): {"main.py": "z", "text.html": "t"},
            ("Bob Ray", "102"): {"hw/main.py": "b"},
            ("Bob Ray", "103"): {"my_main.py": "m", "helpers.py": "h"},
        },
    ),
    "plain": (
        PLAIN,
        {("ann", ""): {"main.py": NG}, ("bob", ""): {"bob.py": ON_BIAS}, ("cyd", ""): {"hw/main.py": "c"}},
    ),
}


def inside(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


PACKINGS = {
    "folder": a_class,
    "zip": a_zip,
    "zip of a folder": lambda tmp, files: a_zip(tmp, inside("hw 4", files) | {"__MACOSX/hw 4/._a.py": ""}),
    "folder around a folder": lambda tmp, files: a_class(tmp, inside("a/b", files) | {"notes.txt": ""}),
    "folder around a zip": lambda tmp, files: a_class(tmp, {"all.zip": zipped(files)}),
    "backslashes": lambda tmp, files: a_zip(tmp, {name.replace("/", "\\"): text for name, text in files.items()}),
}


@pytest.fixture
def read(tmp_path):
    """What it says that it found, each student's files but the zips, and every refusal."""

    def read(path):
        (scratch := tmp_path / "scratch").mkdir()
        found, students, refusals = find_class(path, scratch, lambda entry: False), {}, []
        for submission in found.roster.submissions:
            with gathered(submission, scratch) as each:
                files = {path.relative_to(each.folder).as_posix(): text for path, text in snapshot(each.folder).items()}
                refusals += each.refusals
            files = {name: text.decode() for name, text in files.items() if not name.endswith(".zip")}
            students |= {(student.name, student.id): files for student in submission.students}
        return str(found), students, refusals

    return read


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("layout", EXPORTS)
def test_each_student_has_their_own_files(read, tmp_path, layout, packing):
    files, expected = EXPORTS[layout]
    said, students, refusals = read(PACKINGS[packing](tmp_path, files))
    assert students == expected and not refusals
    assert said.startswith(f"Found a {layout}") and ": 3 students" in said


@pytest.mark.parametrize(
    "files, expected",
    [
        ({"1_helpers.py": "old", "10_helpers-1.py": "new"}, {"helpers.py": "new"}),
        ({"8_a-7.py": "old", f"9_a-{UUID}.py": "new"}, {"a-7.py": "old", "a.py": "new"}),
        ({"1_a.py": "old", f"9_a-{UUID}.py": "new"}, {"a.py": "new"}),
        ({"9_part-1.py": "one", "10_part-2.py": "two"}, {"part-1.py": "one", "part.py": "two"}),
        ({"1_a.py": "data.csv", "2_data-1.csv": ""}, {"a.py": "data.csv", "data.csv": ""}),
        ({"1_a.py": "fold-1.csv", "2_fold-1.csv": ""}, {"a.py": "fold-1.csv", "fold-1.csv": ""}),
    ],
)
def test_a_file_that_was_sent_to_canvas_again(read, tmp_path, files, expected):
    download = a_zip(tmp_path, {f"ann_7_{name}": text for name, text in files.items()})
    assert read(download)[1] == {("ann", "7"): expected}


def test_anonymous_grading_and_a_file_that_came_by_email(read, tmp_path):
    files = {"anon_Xk3Qz_1_a.py": "", "LATE_anon_77abc_2_a.py": "", "dee.py": ""}
    assert set(read(a_zip(tmp_path, files))[1]) == {("anon_Xk3Qz",) * 2, ("anon_77abc",) * 2, ("dee", "")}


@pytest.mark.parametrize("pattern", ["{}_2025_10_ex4.py", "ex_4_1_{}.py"])
def test_names_that_only_look_like_canvas(read, tmp_path, pattern):
    said, _, _ = read(a_class(tmp_path, {pattern.format(name): NG for name in ("ann", "bob")}))
    assert said == "Found a plain folder: 2 students."


@pytest.mark.parametrize(
    "files",
    [
        {"main.py": MAIN, "helpers.py": HELPERS, "data/x.csv": ""},
        {"train.py": "from src.net import *  # loss, gradient, layers", "src/net.py": NG},
        {"ex4.zip": zipped({"net.py": NG, "helpers.py": HELPERS})},
    ],
)
def test_a_class_of_one_is_not_taken_apart(read, tmp_path, files):
    assert list(read(a_class(tmp_path, inside("ann", files)))[1]) == [("ann", "")]


def test_two_terse_scripts_in_a_wrapper_are_two_students(read, tmp_path):
    script = "for _ in range(9):\n    h = np.tanh(x @ u)\n    u += x.T @ ((t - h) * (1 - h * h))"
    path = a_zip(tmp_path, {"all/ann/main.py": script, "all/bob.py": script})
    assert read(path)[0] == "Found a plain folder, in all: 2 students."


def test_nothing_is_unpacked_outside_the_scratch_folder(read, tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    escapes = {"../../../../a.py": "", f"{tmp_path}/b.py": "", "..\\..\\..\\c.py": ""}
    path = a_zip(tmp_path, escapes | {"ann.zip": zipped(escapes | {link: str(tmp_path)})})
    assert {"a.py", "c.py", "link"} < set(read(path)[1]["ann", ""])
    assert {path.name for path in tmp_path.iterdir()} == {"download.zip", "scratch"}


def test_a_zip_never_replaces_a_file_and_data_stay_packed(read, tmp_path):
    files = {"a.py": "new", "old.zip": zipped({"a.py": "old"}), "data.zip": zipped({"x.csv": ""})}
    students = read(a_class(tmp_path, inside("ann", files) | {"bob.py": ""}))[1]
    assert students["ann", ""] == {"a.py": "new", "old/a.py": "old"}


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_names_in_a_zip_that_does_not_give_their_encoding(read, tmp_path, encoding):
    name = "Zoë".encode(encoding)
    path = a_zip(tmp_path, {"#" * len(name) + ".py": ""})
    path.write_bytes(path.read_bytes().replace(b"#" * len(name), name))
    assert list(read(path)[1]) == [("Zoë", "")]


def claiming(size):
    """A zip whose directory says that its one file has this size."""
    content = bytearray(zipped({"a.py": NG}))
    at = content.rindex(b"PK\x01\x02") + 24
    content[at : at + 4] = size.to_bytes(4, "little")
    return bytes(content)


def nested(depth):
    return zipped({"in.zip": nested(depth - 1)} if depth > 1 else {"a.py": NG})


@pytest.mark.parametrize(
    "content, words",
    [
        (claiming(3 * 2**30), "3.0 GB, and the limit is"),
        (claiming(10), "not a zip that can be read"),
        (zipped({f"{n}.py": "" for n in range(11)}), "11 files, and the limit is 10"),
        (nested(5), "nested 4 deep, and the limit is 3"),
        (zipped({"a.py": NG})[:-30], "not a zip that can be read"),
    ],
    ids=["size", "false size", "count", "nesting", "cut short"],
)
def test_a_bad_archive_stops_a_download_but_costs_a_student_only_their_row(cli, tmp_path, monkeypatch, content, words):
    monkeypatch.setattr(download, "MAX_GIGABYTES", 2)
    monkeypatch.setattr(download, "MAX_FILES", 10)
    monkeypatch.setattr(gathering, "MAX_FILES", 10)
    folder = a_class(tmp_path, {"ann.zip": content, "bob/essay.txt": ""})
    status, output = cli("grade", folder / "ann.zip")
    assert status == 2 and words in output
    assert cli("grade", folder, "--csv", tmp_path / "a.csv")[0] == 0
    assert words in rows_in(tmp_path / "a.csv")["ann.zip"]["reason"]


@pytest.mark.parametrize("text, words", [("a: [", "not valid YAML"), ("- a", ":submitters"), ("", ":submitters")])
def test_bad_metadata(cli, tmp_path, text, words):
    status, output = cli("grade", a_zip(tmp_path, GRADESCOPE | {"export/submission_metadata.yml": text}))
    assert status == 2 and words in output


def test_a_section_is_not_passed_off_as_a_student(cli, tmp_path):
    files = inside("monday", GRADESCOPE) | {"tuesday.zip": zipped(CANVAS)} | {f"friday/{n}/a.py": NG for n in range(5)}
    cli("grade", a_class(tmp_path, files), "--csv", tmp_path / "a.csv")
    rows = rows_in(tmp_path / "a.csv")
    assert [(row["verdict"], row["score"]) for row in rows.values()] == [("unchecked", "")] * 3
    assert "whole Gradescope export" in rows["monday"]["reason"] and "whole Canvas" in rows["tuesday.zip"]["reason"]
    assert "5 files that each look like a backprop" in rows["friday"]["reason"]


def test_a_group_with_odd_names(cli, tmp_path):
    names = ["../../Ann", "=1+1", "\x1b[2JBob", "é" * 300, "cyd", "Cyd"]
    records = {
        "submission_1": {":submitters": [{":name": name, ":sid": f"0{n}"} for n, name in enumerate(names)]},
        "submission_2": {":submitters": [{":name": "Dee", ":sid": "9"}]},
    }
    files = {
        "submission_metadata.yml": yaml.safe_dump(records),
        "submission_1/hw.zip": zipped({"hw/main.py": MAIN, "hw/helpers.py": HELPERS}),
    }
    path = a_zip(tmp_path, inside("export", files))
    status, output = cli("grade", path, "--csv", tmp_path / "a.csv", "--feedback", tmp_path / "out")
    assert status == 0 and "7 students: 6 correct, 0 wrong, 1 unchecked" in output and "\x1b" not in output
    rows = rows_in(tmp_path / "a.csv", "student_id")
    assert [rows[key]["student"] for key in ("00", "01", "02")] == ["../../Ann", "'=1+1", "\\x1b[2JBob"]
    assert rows["05"]["file"] == "submission_1/hw/main.py" and rows["9"]["verdict"] == "unchecked"
    assert len({path.name.casefold() for path in (tmp_path / "out").iterdir()}) == 7
    assert {path.name for path in tmp_path.iterdir()} == {"download.zip", "a.csv", "out"}
