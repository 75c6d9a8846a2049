"""From a download and a gradebook to what Canvas and Moodle take back. Here each file only holds its score."""

import csv
import io
import os
import zipfile
from pathlib import Path

import pytest

from classes import a_class, rows_in, snapshot
from manualbp.check import Report
from manualbp.grade import grading
from manualbp.grade.files import files_in
from manualbp.grade.gradebook import number

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7),Backprop (8),Current Score (2025)
,,,,,,Manual Posting,
    Points Possible,,,,,10.00,12.50,(read only)
"Ng, Zoë",101,0071,zoe,A,9.00,,90.00
"Ray, Bob",102,0072,=bob,A,EX,3.25,75.00
"Lo, Cyd",103,0073,cyd,A,10.00,4.50,100.00
"Day, Dee",104,0074,dee,B,,1.00,
"Oz, Eve",105,0075,eve,B,8.00,EX,80.00
"""
CANVAS_CLASS = {
    "ngzoë_101_9001_a.py": "3",
    "raybob_LATE_102_9002_a.py": "2",
    "raybob_102_10003_link.py": "2",
    "locyd_103_text.html": "",
    "ozeve_105_9005_a.py": "3",
    "outsider_106_9006_a.py": "3",
    "fay.py": "3",
}
MOODLE = """\
Identifier,Full name,Status,Grade,Maximum Grade,Grade can be changed,Last modified (grade),Feedback comments
Participant 101,Zoë Ng,Submitted,,12.50,Yes,-,
Participant 102,Bob Ray,Graded,3.25,12.50,Yes,"4 March 2025, 9:00 AM","Good; but ""late"",
again"
Participant 103,Cyd Lo,Graded,4.50,12.50,Yes,-,
Participant 104,Dee Day,No submission,,12.50,Yes,-,
"""
MOODLE_CLASS = {
    "Zoë Ng_101_assignsubmission_file/a.py": "3",
    "Bob Ray_102_assignsubmission_file_a.py": "2",
    "Cyd Lo_103_assignsubmission_onlinetext/text.html": "",
}
GERMAN = """\
ID,Vollständiger Name,Matrikelnummer,Status,Bewertung,Bestwertung,Zuletzt geändert (Bewertung),Kommentar
Teilnehmer/in101,Zoë Ng,71,Abgegeben,,"12,50",-,
Teilnehmer/in102,Bob Ray,72,Abgegeben,,"12,50",-,
"""
GROUPS = """\
Identifier,Full name,Status,Group,Grade,Maximum grade,Last modified (grade)
Participant 1,Zoë Ng,Submitted,Ray's_team,,9.00,-
Participant 2,Bob Ray,Submitted,Team 1.1,,9.00,-
Participant 3,Cyd Lo,Submitted,Ray's_team,,9.00,-
Participant 4,Dee Day,No submission,Team 11,,9.00,-
"""
SYSTEMS = {"Canvas": (CANVAS, CANVAS_CLASS, 6), "Moodle": (MOODLE, MOODLE_CLASS, 3)}
OPTIONS = ("--gradebook", "book.csv", "--marks", "marks.csv")


@pytest.fixture(autouse=True)
def checked(monkeypatch, tmp_path):
    """The submissions that were checked. A file that says 2 has two of three parts right."""
    names = []

    def check(submission, **_):
        names.append(submission.name)
        text = next(files_in(next(iter(submission.files)))).read_text()
        if text == "interrupt":
            raise KeyboardInterrupt
        return scored(int(text) / 3 if text else None, submission.name)

    def scored(score, name):
        verdict = {None: "unchecked", 1: "correct"}.get(score, "wrong")
        return type("Scored", (Report,), {"score": score})(verdict, "", source=name)

    monkeypatch.setattr(grading, "check_submission", check)
    monkeypatch.chdir(tmp_path)
    return names


@pytest.fixture
def mark(cli, tmp_path):
    def mark(book, files, *options):
        Path("book.csv").write_bytes(book if isinstance(book, bytes) else book.encode())
        column = ("--column", "backprop") if files is CANVAS_CLASS else ()
        return cli("grade", a_class(tmp_path, files), *OPTIONS, *column, *options)

    return mark


def cells(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def marks(delimiter=","):
    return cells(Path("marks.csv").read_bytes().decode("utf-8-sig"), delimiter)


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def filled(book, column, points):
    rows = cells(book)
    for row in rows:
        row[column] = next((mark for name, mark in points.items() if name in row[0] + row[1]), row[column])
    return rows


def reports():
    with zipfile.ZipFile("back.zip") as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def test_canvas(mark):
    status, output = mark(CANVAS, CANVAS_CLASS, "--feedback", "back.zip")
    assert status == 0 and marks() == filled(CANVAS, 6, {"Zoë": "12.50", "Bob": "8.33"})
    assert Path("book.csv").read_bytes() == CANVAS.encode()
    assert "Marking Backprop (8), out of 12.50." in output
    assert [" ".join(part.split()) for part in output[output.index("Wrote") :].split("\n\n")] == [
        "Wrote 2 marks to marks.csv.",
        "1 Unchecked, so left as they were Lo, Cyd (103)",
        "1 Not in the download, so left as they were Day, Dee (104)",
        "1 Excused, or not marked in points, so left as they were Oz, Eve (105): EX",
        "2 In the download, but not in the gradebook outsider_106 fay.py",
        "1 An earlier mark was replaced Ray, Bob (102): 3.25 is now 8.33",
        "2 The zip has no id for these, so send their reports yourself locyd_103 fay.py",
    ]
    assert {name: text.split(":")[0] for name, text in reports().items()} == {
        "ngzoë_101_9001_feedback.txt": "CORRECT",
        "raybob_102_10003_feedback.txt": "WRONG",
        "ozeve_105_9005_feedback.txt": "CORRECT",
        "outsider_106_9006_feedback.txt": "CORRECT",
        "locyd-103.txt": "UNCHECKED",
        "fay.py.txt": "CORRECT",
    }


def test_moodle(mark):
    status, output = mark(MOODLE, MOODLE_CLASS, "--feedback", "back.zip")
    assert status == 0 and marks() == filled(MOODLE, 3, {"Zoë": "12.50", "Bob": "8.33"})
    assert "Cyd Lo (103)" in output and "Dee Day (104)" in output
    names = ["Bob Ray_102", "Cyd Lo_103", "Zoë Ng_101"]
    assert list(reports()) == [f"{name}_assignsubmission_file_feedback.txt" for name in names]


SAVINGS = {
    "byte-order mark": lambda rows: "\ufeff" + saved(rows),
    "all quoted": lambda rows: saved(rows, quoting=csv.QUOTE_ALL),
    "old Mac": lambda rows: saved(rows, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "tabs": lambda rows: saved(rows, delimiter="\t"),
    "title": lambda rows: saved([["Spring term, week 4", "", ""], [], *rows]),
    "margins": lambda rows: saved([["", *row, "", ""] for row in rows] + [[""] * 11]),
    "short rows": lambda rows: saved([row if row[-1] else row[:-1] for row in rows]),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("system", SYSTEMS)
def test_a_gradebook_as_a_spreadsheet_saves_it(mark, system, saving):
    book, files, column = SYSTEMS[system]
    assert mark(SAVINGS[saving](cells(book)), files)[0] == 0
    assert marks() == filled(book, column, {"Zoë": "12.50", "Bob": "8.33"})
    assert Path("marks.csv").read_bytes().startswith(b"\xef\xbb\xbf") == (saving == "byte-order mark")


@pytest.mark.parametrize("system, delimiter", [("Canvas", ";"), ("Moodle", ",")])
def test_semicolons_and_decimal_commas(mark, system, delimiter):
    book, files, column = SYSTEMS[system]
    rows = [[cell.replace(".", ",") for cell in row] for row in cells(book)]
    mark("sep=;\n" + saved(rows, delimiter=";"), files)
    assert marks(delimiter) == filled(saved(rows), column, {"Zoë": "12,50", "Bob": "8,33"})


@pytest.mark.parametrize("cell", ["1250", "1250.00", "1,250.00", "1.250,00", "1\u00a0250,0", " 1.25E+03 "])
def test_numbers(cell):
    assert number(cell) == 1250


def test_a_mark_is_never_rounded_past_the_maximum(mark):
    mark(MOODLE.replace("12.50", "6.667"), MOODLE_CLASS)
    assert [row[3] for row in marks()[1:3]] == ["6.667", "4.44"]


def test_first_and_last_names_and_a_lone_assignment(mark):
    book = "LastName,FirstName,ID,Section,Notes,Backprop (8)\nPoints Possible,,,,,6\nRay,Bob,102.0,A,7,\n"
    mark(book, {"raybob_102_9_a.py": "2"})
    assert marks()[2] == ["Ray", "Bob", "102.0", "A", "7", "4.00"]


@pytest.mark.parametrize("name", ["Backprop (8)", " BACKPROP", "8"])
def test_naming_the_column(mark, name):
    mark(CANVAS, CANVAS_CLASS, "--column", name)
    assert marks()[3][5:7] == ["9.00", "12.50"]


@pytest.mark.parametrize("before", ["", '"12,50"'])
def test_a_worksheet_in_another_language(mark, before):
    book = GERMAN.replace("Abgegeben,", f"Abgegeben,{before}")
    assert "Marking Bewertung, out of 12,50." in mark(book, MOODLE_CLASS)[1]
    assert marks() == filled(book, 4, {"Zoë": "12,50", "Bob": "8,33"})


def test_a_long_online_text(mark):
    mark(MOODLE.replace("again", "x" * 200_000), MOODLE_CLASS)
    assert marks()[2][3] == "8.33" and len(marks()[2][-1]) > 200_000


@pytest.mark.parametrize("name", ["Participant", "Роберт", "~Bob_"])
def test_moodle_goes_by_the_number_whatever_the_name(mark, name):
    mark(MOODLE, {f"{name}_102_assignsubmission_file/a.py": "2"}, "--feedback", "back.zip")
    (report,) = reports()
    assert marks()[2][3] == "8.33" and report[0] != "~"
    assert report.split("_")[1:] == ["102", "assignsubmission", "file", "feedback.txt"]


@pytest.mark.parametrize("header", ["Group", "Gruppe"])
def test_a_groups_number_is_not_taken_for_a_participants(mark, header):
    folders = {"Rays team_2": "3", "Team 1.1_1": "1", "Elsewhere_4": "2"}
    files = {f"{folder}_assignsubmission_file_/a.py": score for folder, score in folders.items()}
    _, output = mark(GROUPS.replace("Group", header), files, "--feedback", "back.zip", "--csv", "a.csv")
    assert [row[4] for row in marks()[1:]] == ["9.00", "3.00", "9.00", ""]
    assert {name.split("_")[1]: text[:5] for name, text in reports().items() if "_" in name} == {
        "1": "CORRE",
        "2": "WRONG",
        "3": "CORRE",
    }
    assert "not in the gradebook\n       Elsewhere_4" in output
    assert set(rows_in(Path("a.csv"), "student")) == {"Zoë Ng", "Bob Ray", "Cyd Lo", "Elsewhere"}


def test_a_group_as_older_versions_of_moodle_name_it(mark):
    mark(GROUPS, {"Team 1.1-Bob Ray_2_assignsubmission_file_/a.py": "1"})
    assert [row[4] for row in marks()[1:]] == ["", "3.00", "", ""]


@pytest.mark.parametrize(
    "book, files, words",
    [
        (CANVAS, dict(CANVAS_CLASS), "2 columns for marks. Give --column one of these:\n  Quiz (7)\n  Backprop (8)\n"),
        (CANVAS.replace("Backprop", "Essay"), CANVAS_CLASS, "no columns for marks called backprop"),
        (CANVAS.replace("Quiz", "Backprop"), CANVAS_CLASS, "2 columns for marks called backprop"),
        (CANVAS.replace("12.50", "0.00"), CANVAS_CLASS, "maximum of Backprop (8) is 0.00"),
        (CANVAS.replace("12.50", ""), CANVAS_CLASS, "maximum of Backprop (8) is blank"),
        (CANVAS.replace("Points Possible", ""), CANVAS_CLASS, "no row of Points Possible"),
        (CANVAS.replace(",103,", ",1.03E+02,"), CANVAS_CLASS, "line 6: the ID is 1.03E+02"),
        (CANVAS.replace(",103,", ",101,"), CANVAS_CLASS, "lines 4 and 6: both are student 101"),
        (CANVAS.replace('"Lo, Cyd"', "Lo, Cyd"), CANVAS_CLASS, "line 6: it has 9 cells"),
        (CANVAS.replace('Eve"', "Eve"), CANVAS_CLASS, "line 8: a quotation mark"),
        (CANVAS.encode("cp1252"), CANVAS_CLASS, "CSV UTF-8"),
        (CANVAS.encode("utf-16"), CANVAS_CLASS, "CSV UTF-8"),
        ("", CANVAS_CLASS, "not a gradebook"),
        (MOODLE, CANVAS_CLASS, "The download is from Canvas"),
        (CANVAS, MOODLE_CLASS, "The download is from Moodle"),
        (CANVAS, {"ann.py": "3"}, "needs a download from Canvas or Moodle"),
        (CANVAS.replace("Quiz (7)", "Notes").replace("10.00", ""), {"anon_Xk3Qz_1_a.py": "3"}, "is anonymous"),
        (MOODLE.replace("t 10", "t 20"), MOODLE_CLASS, "another assignment"),
        (MOODLE.replace("Maximum Grade", "Scale"), MOODLE_CLASS, "type of grade to Point"),
        (MOODLE.replace("4.50,12.50", "4.50,#REF!"), MOODLE_CLASS, "line 5: the Maximum grade is #REF!"),
        (GERMAN.replace("Abgegeben,", "Abgegeben,gut"), MOODLE_CLASS, "Give --column"),
        (GROUPS, {f"Team 11_{n}_assignsubmission_file/a.py": "3" for n in (8, 9)}, "both belong to Dee Day"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_gradebook_stops_it_before_any_grading(mark, checked, book, files, words):
    status, output = mark(book, files, "--feedback", "out")
    assert status == 2 and words in output
    assert not checked and set(os.listdir()) == {"book.csv", "class"}


@pytest.mark.parametrize(
    "options, words",
    [
        (["--gradebook", "book.csv"], "needs --marks"),
        (["--marks", "marks.csv"], "--marks needs --gradebook"),
        (["--column", "Grade"], "--column needs --gradebook"),
        ([*OPTIONS, "--gradebook", "absent.csv"], "absent.csv: No such file"),
        ([*OPTIONS, "--marks", "book.csv"], "left alone"),
        ([*OPTIONS, "--marks", "link.csv"], "left alone"),
        ([*OPTIONS, "--marks", "marks.xlsx"], "does not end in .csv"),
        ([*OPTIONS, "--marks", "absent/marks.csv"], "no such folder"),
        ([*OPTIONS, "--marks", "class/Zoë Ng_101_assignsubmission_file/marks.csv"], "left alone"),
        ([*OPTIONS, "--csv", "marks.csv"], "a name of their own"),
        (["--csv", "book.csv"], "left alone"),
        (["--feedback", "book.csv"], "left alone"),
        (["--feedback", "mine.zip"], "left alone"),
        (["--feedback", "notes"], "left alone"),
        (["--feedback", "absent/back.zip"], "no such folder"),
    ],
)
def test_bad_options_change_nothing(cli, checked, tmp_path, options, words):
    Path("book.csv").write_bytes(MOODLE.encode())
    Path("link.csv").symlink_to("book.csv")
    Path("notes").mkdir()
    Path("notes/Bob Ray_102_assignsubmission_file.txt").write_text("See me")
    with zipfile.ZipFile("mine.zip", "w") as archive:
        archive.writestr("notes.txt", "See me")
    folder = a_class(tmp_path, MOODLE_CLASS)
    before = snapshot(tmp_path)
    status, output = cli("grade", folder, *options)
    assert status == 2 and words in output
    assert not checked and snapshot(tmp_path) == before


def test_a_second_run_replaces_the_zip_but_not_the_marks(cli, tmp_path):
    folder = a_class(tmp_path, MOODLE_CLASS | {"book.csv": MOODLE})
    command = ["grade", folder, "--gradebook", folder / "book.csv", "--feedback", folder / "back.zip", "--marks"]
    for name in ("marks.csv", "again.csv"):
        status, output = cli(*command, name)
        assert status == 0 and ": 3 students." in output
    assert cli(*command, "marks.csv")[0] == 2


def test_an_interrupted_run_writes_no_marks(mark):
    status, output = mark(MOODLE, {"Zoë Ng_101_assignsubmission_file/a.py": "interrupt"})
    assert status == 130 and "No marks were written" in output and not Path("marks.csv").exists()


@pytest.mark.parametrize(
    "files, name",
    [({"ann_1.py": "3"}, "ann_1.py.txt"), ({"LATE_anon_Xk3Qz_77_a.py": "3"}, "anon_Xk3Qz_77_feedback.txt")],
)
def test_a_zip_without_a_gradebook(cli, tmp_path, files, name):
    cli("grade", a_class(tmp_path, files), "--feedback", "back.zip")
    assert list(reports()) == [name]
