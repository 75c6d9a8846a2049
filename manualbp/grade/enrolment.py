"""Which rows of the gradebook each submission belongs to."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace

from manualbp.grade.exports import Roster, Student, Submission
from manualbp.grade.gradebook import Entry, Gradebook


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
    """The number on a group's folder is the group's own, and may also be some participant's. So names must agree."""
    by_id = {entry.id: entry for entry in book.entries}
    groups: defaultdict[tuple[str, ...], list[Entry]] = defaultdict(list)
    for entry in book.entries:
        for words in set(map(_words, entry.others)) - {()}:
            groups[words].append(entry)

    def participants(submission: Submission) -> tuple[Student, ...]:
        (student,) = submission.students
        entry, words = by_id.get(student.id), _words(student.name)
        is_theirs = entry is not None and not set(words).isdisjoint(_words(f"{entry.name} {entry.alias}"))
        members = groups[words] if submission.exported else []
        if is_theirs and (entry not in members or len(members) == 1):
            return (student,)
        return tuple(Student(member.name, member.id) for member in members) or (Student(student.name),)

    return [replace(submission, students=participants(submission)) for submission in roster.submissions]


def _words(name: str) -> tuple[str, ...]:
    """As far as a file's name keeps them: without punctuation, and however accents are composed."""
    spaced = unicodedata.normalize("NFKD", name).casefold().replace("_", " ")
    return tuple(re.sub(r"[^\w\s]", "", spaced).split())
