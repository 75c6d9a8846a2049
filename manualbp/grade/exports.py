"""Who handed in what, from the names in a class's folder. Each classroom system has a function here."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from manualbp.grade.archives import is_zip
from manualbp.grade.files import is_code, text_of

# Canvas writes a name in lower case. Under anonymous grading it writes none, and an id such as anon_Xk3Qz.
CANVAS = re.compile(
    r"(?:(?P<student>[^A-Z\s]*?)_)??(?:LATE_)?(?P<id>(?<=_)\d+|anon_[^\W_]+)_"
    r"(?:(?P<upload>\d+)_(?P<file>.+)|text\.html|link\.html)",
    re.S,
)
SENT_AGAIN = re.compile(r"(?<=.)-(?:\d\d?|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})(?=\.\w+$)")  # a count, or a UUID
MOODLE = re.compile(r"(?P<prefix>(?P<student>.+?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+)(?:_(?P<file>.*))?", re.S)
METADATA = "submission_metadata.yml"
MAX_METADATA = 256 * 2**20  # it holds the output of every earlier run of an autograder


@dataclass(frozen=True)
class Student:
    name: str
    id: str = ""


@dataclass(frozen=True)
class Submission:
    name: str
    students: tuple[Student, ...]  # several, in a group
    files: Mapping[Path, str]  # each file with its own name, and each folder with "", since it only holds them
    alone: bool = False  # a single file among other students' files
    exported: bool = True  # named by a classroom system, and not by the student
    upload: str = ""  # Canvas's id for the newest file, by which it takes feedback back


@dataclass(frozen=True)
class Roster:
    system: str  # empty for a plain folder
    submissions: list[Submission]

    @property
    def students(self) -> int:
        return sum(len(submission.students) for submission in self.submissions)


def roster(entries: Sequence[Path]) -> Roster:
    """An entry that does not follow the export's pattern, such as a file that came by email, is a student too."""
    for system, read in [("Gradescope", _gradescope), ("Moodle", _moodle), ("Canvas", _canvas)]:
        submissions, rest = read(entries)
        if submissions:
            return Roster(system, submissions + [plain(entry) for entry in rest])
    return Roster("", [plain(entry) for entry in entries])


def plain(entry: Path) -> Submission:
    if entry.is_dir():
        return Submission(entry.name, (Student(entry.name),), {entry: ""}, exported=False)
    return Submission(entry.name, (Student(entry.stem),), {entry: entry.name}, alone=not is_zip(entry), exported=False)


def _canvas(entries: Sequence[Path]) -> tuple[list[Submission], list[Path]]:
    matches = {entry: match for entry in entries if (match := CANVAS.fullmatch(entry.name)) and entry.is_file()}
    by_id: defaultdict[str, dict[Path, re.Match[str]]] = defaultdict(dict)
    for entry, match in matches.items():
        by_id[match["id"]][entry] = match
    rest = [entry for entry in entries if entry not in matches]
    # ann_2025_10_ex4.py fits the pattern too. But in Canvas an id has one name, and an upload one file.
    one_name = all(len({match["student"] for match in files.values()}) == 1 for files in by_id.values())
    one_file = len({(match["id"], match["upload"]) for match in matches.values()}) == len(matches)
    if len(rest) > len(matches) or not (one_name and one_file):
        return [], []
    submissions = []
    for identity, files in by_id.items():
        name = next(iter(files.values()))["student"] or ""
        oldest_first = sorted(files, key=lambda entry: int(files[entry]["upload"] or 0))
        names = _own_names({entry: files[entry]["file"] or entry.name for entry in oldest_first})
        student, upload = Student(name or identity, identity), files[oldest_first[-1]]["upload"] or ""
        submissions.append(Submission(f"{name}_{identity}".lstrip("_"), (student,), names, upload=upload))
    return submissions, rest


def _own_names(files: Mapping[Path, str]) -> dict[Path, str]:
    """Canvas calls a file that is sent again helpers-1.py, and in the end helpers-UUID.py. The newest takes the name
    back, in place of the original.

    With no original among them, the others stay: part-1.py and part-2.py may be two files.
    """
    versions = defaultdict(list)
    for entry, name in files.items():
        versions[SENT_AGAIN.sub("", name)].append(entry)
    names: dict[Path, str] = {}
    for own, (*older, newest) in versions.items():
        if not is_code(newest) and _is_named_in(files[newest], files):  # fold-1.csv, which the code opens by that name
            names |= {entry: files[entry] for entry in (*older, newest)}
            continue
        if all(files[entry] != own for entry in (*older, newest)):
            names |= {entry: files[entry] for entry in older}
        names[newest] = own
    return names


def _is_named_in(name: str, files: Mapping[Path, str]) -> bool:
    return any(name in text_of(file) for file in files if is_code(file))


def _moodle(entries: Sequence[Path]) -> tuple[list[Submission], list[Path]]:
    matches = {entry: match for entry in entries if (match := MOODLE.fullmatch(entry.name))}
    by_student = defaultdict(list)
    for entry, match in matches.items():
        by_student[Student(match["student"], match["id"] or "")].append(entry)
    submissions = []
    for student, (first, *others) in by_student.items():
        name = first.name if first.is_dir() else matches[first]["prefix"]
        files = {entry: "" if entry.is_dir() else matches[entry]["file"] or entry.name for entry in (first, *others)}
        submissions.append(Submission(name, (student,), files))
    return submissions, [entry for entry in entries if entry not in matches]


def _gradescope(entries: Sequence[Path]) -> tuple[list[Submission], list[Path]]:
    by_name = {entry.name: entry for entry in entries}
    if METADATA not in by_name:
        return [], []
    submissions = []
    for name, students in _submitters(by_name[METADATA]).items():
        files = plain(by_name.pop(name)).files if name in by_name else {}
        submissions.append(Submission(name, students or (Student(name),), files))
    return submissions, [entry for entry in by_name.values() if entry.stem != Path(METADATA).stem]


def _submitters(metadata: Path) -> dict[str, tuple[Student, ...]]:
    if metadata.stat().st_size > MAX_METADATA:
        raise ValueError(f"{METADATA} is over the limit of {MAX_METADATA // 2**20} MB.")
    # Gradescope may leave the mark that ends a document between two submissions.
    text = re.sub(rb"(?m)^(\.\.\.|---)[ \r]*$", b"", metadata.read_bytes())
    try:
        # The base loader makes nothing but text, so an id keeps its zeros, and a student called No is not False.
        records = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        return {name: tuple(map(_submitter, record[":submitters"])) for name, record in records.items()}
    except yaml.YAMLError as error:
        problem = f"is not valid YAML: {' '.join(str(error).split())}"
    except (AttributeError, KeyError, TypeError):
        problem = "does not list the :submitters of each submission"
    raise ValueError(f"{METADATA} {problem}. Export the submissions again.")


def _submitter(fields: Any) -> Student:
    name, identity, email = (fields.get(key, "").strip() for key in (":name", ":sid", ":email"))
    return Student(name or email, identity or email)
