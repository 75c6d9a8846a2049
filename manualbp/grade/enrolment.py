"""Which rows of the gradebook each submission belongs to."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace

from manualbp.grade.exports import Roster, Student, Submission
from manualbp.grade.gradebook import Entry, Gradebook
from manualbp.grade.spreadsheet import folded


def enrolled(roster: Roster, book: Gradebook) -> Roster:
    """A Moodle group becomes its members. Raises ValueError if the gradebook is another class's."""
    if book.system == "Moodle":
        roster = replace(roster, submissions=_with_participants(roster, book))
    ids = {entry.id for entry in book.entries}
    owners: dict[str, str] = {}
    for submission in roster.submissions:
        for student in submission.students:
            if student.id in ids and owners.setdefault(student.id, submission.name) != submission.name:
                raise ValueError(
                    f"{owners[student.id]} and {submission.name} both belong to {student.name} in {book.sheet.path}. "
                    "Take one of them out of the download."
                )
    if not owners:
        anonymous = any(student.id.startswith("anon_") for each in roster.submissions for student in each.students)
        cause = "The download is anonymous, so use --csv." if anonymous else "Is it that of another assignment?"
        raise ValueError(f"No student of the download is in {book.sheet.path}. {cause}")
    return roster


def _with_participants(roster: Roster, book: Gradebook) -> list[Submission]:
    """The number on a group's folder is the group's own, and may also be some participant's. So there names decide."""
    by_id = {entry.id: entry for entry in book.entries}
    groups: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in book.entries:
        for name in set(map(_as_file_name, entry.groups)) - {""}:
            groups[name].append(entry)
    names = {_as_file_name(each.students[0].name) for each in roster.submissions if each.exported}
    if book.sheet.find("Group") is None and names.isdisjoint(groups):
        return roster.submissions

    def participants(submission: Submission) -> tuple[Student, ...]:
        (student,) = submission.students
        name, entry = _as_file_name(student.name), by_id.get(student.id)
        own = tuple(filter(None, map(_as_file_name, (entry.name, entry.alias)))) if entry else ()
        if submission.exported and name in groups and name not in own:
            return tuple(Student(member.name, member.id) for member in groups[name])
        return (student if name.endswith(own) else Student(student.name),)  # older versions write Group-Full Name

    return [replace(submission, students=participants(submission)) for submission in roster.submissions]


def _as_file_name(name: str) -> str:
    return folded(re.sub(r"""[&<>"`|':/\\]""", "", unicodedata.normalize("NFC", name)).replace("_", " "))
