"""The name of each student's report, and the zip of them that Canvas or Moodle takes back."""

import re
import zipfile
from collections.abc import Mapping
from pathlib import Path

from manualbp.grade.exports import Roster, Student, Submission
from manualbp.terminal import printable
from manualbp.writing import replacing

MAX_NAME = 200  # bytes, where file systems allow 255
TAKE_ZIPS = ("Canvas", "Moodle")


def feedback_names(roster: Roster, zipped: bool) -> list[list[str]]:
    """For each submission, a file name for each of its students. No two are alike, even where case is ignored."""
    taken = set()

    def unique(submission: Submission, student: Student) -> str:
        stem = _short(_stem(submission.name, student.name))
        if zipped and roster.system in TAKE_ZIPS:
            stem = _address(roster.system, submission, student) or stem.replace("_", "-")  # so that it is no one's
        name, number = f"{stem}.txt", 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem} ({number}).txt"
        taken.add(name.casefold())
        return name

    return [[unique(each, student) for student in each.students] for each in roster.submissions]


def undeliverable(roster: Roster) -> list[str]:
    """The submissions whose reports are in the zip, but which the system will pass over."""
    if roster.system not in TAKE_ZIPS:
        return []
    return [each.name for each in roster.submissions if not _address(roster.system, each, each.students[0])]


def _address(system: str, submission: Submission, student: Student) -> str:
    """Both systems split a name at its underscores, to find whose it is."""
    if system == "Canvas" and submission.upload:
        return f"{submission.name}_{submission.upload}_feedback"
    if system == "Moodle" and student.id:
        name = _short(re.sub(r'[_/\\:*?<>|"]', " ", student.name), 150).lstrip(".~ ")  # or it would count as hidden
        return f"{name}_{student.id}_assignsubmission_file_feedback"
    return ""


def _stem(submission: str, student: str) -> str:
    """Gradescope's folders have only numbers, so the name is added. It is any text that the student typed."""
    if student not in submission:
        submission += "_" + re.sub(r'[:*?<>|"]', "_", student)
    return submission.replace("/", "_")


def _short(text: str, limit: int = MAX_NAME) -> str:
    return printable(text).replace("\n", " ").replace("\\", "_").encode()[:limit].decode(errors="ignore")


def write_zip(path: Path, reports: Mapping[str, str]) -> None:
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in sorted(reports.items()):
            archive.writestr(name, text.encode(errors="backslashreplace"))
