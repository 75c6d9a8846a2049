"""The one report for a student: choose the files to check, and settle between them."""

import re
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

from manualbp.check.checking import check_file
from manualbp.check.failure import ALLOW_READ, Cause
from manualbp.check.options import Options
from manualbp.check.report.report import Report
from manualbp.grade.adapter import files_of
from manualbp.grade.archives import is_zip
from manualbp.grade.download import entries_of
from manualbp.grade.exports import Submission, roster
from manualbp.grade.files import files_in, is_code, likeness, text_of, used_by, words_in
from manualbp.grade.gathering import Gathered, gathered

MAX_FILES = 1000  # of code, in one student's folder
MAX_TRIED = 4  # works, and files of one work
CLOSE = 2  # what is this near to the best in likeness is checked too
ELSEWHERE = (Cause.NOT_FOUND, Cause.ADAPTER)  # the backprop may well be in another file
ALONE = "A single file sees no other entry, so put it in a folder with its helpers."


@dataclass(frozen=True)
class Work:
    """A file that nothing imports, together with its modules."""

    files: tuple[Path, ...]  # those worth a check, likeliest first
    likeness: int


def check_submission(submission: Submission, options: Options, wanted: Set[str], scratch: Path | None) -> Report:
    """`wanted` is what the instructor's adapter, if there is one, takes from the student's file."""
    try:
        if submission.alone:
            (file,) = submission.files
            return _naming_the_missing(_check_alone(file, options), wanted, [file])
        if link := _link_out(submission, options):
            reason = f"{link.name} is a link to a file that is not among its own. {ALLOW_READ}"
            return Report("unchecked", reason, source=submission.name)
        with gathered(submission, scratch) as found:
            files = list(islice(filter(is_code, files_in(found.folder)), MAX_FILES + 1))
            if problem := _problem(found, files):
                return Report("unchecked", problem, source=submission.name)
            adapted = [file for file in files if _fits_an_adapter(file, wanted if options.adapter else None)]
            works = _works(adapted or files, files, found.folder, options.run)
            report = _check_works(works, found.folder, submission.name, confined(options, found.folder))
            report = _naming_the_missing(report, wanted, files)
            return replace(report, warnings=(*report.warnings, *found.refusals))
    except OSError as error:
        return Report("unchecked", f"Its files could not be read: {error.strerror}.", source=submission.name)


def confined(options: Options, root: Path) -> Options:
    """For a submission, which is this file or folder: the files around it are other people's."""
    return replace(options, root=root, own_files=[root, *(files_of(options.adapter) if options.adapter else ())])


def _link_out(submission: Submission, options: Options) -> Path | None:
    """A link that we would follow ourselves: code is read here, and any file is copied if there is a zip to unpack."""
    files = [file for entry in submission.files for file in files_in(entry)]
    is_copied = list(submission.files.values()) != [""] or any(map(is_zip, files))
    own = replace(options, own_files=list(submission.files))
    links = (file for file in files if file.is_symlink() and (is_copied or is_code(file)))
    return next((link for link in links if not own.may_read(link)), None)


def _check_alone(file: Path, options: Options) -> Report:
    report = check_file(file, None, confined(options, file))
    if report.verdict == "unchecked" and is_code(file) and used_by(file, file.parent):
        return replace(report, warnings=(*report.warnings, ALONE))
    return report


def _naming_the_missing(report: Report, wanted: Set[str], files: Sequence[Path]) -> Report:
    """The usual reason that an adapter stops is a function under another name."""
    if report.cause != Cause.ADAPTER or not (missing := wanted - set().union(*map(words_in, files))):
        return report
    names = " and no ".join(sorted(missing))
    return replace(report, reason=f"It has no {names}, which the assignment asks for.\n\n{report.reason}")


def _problem(found: Gathered, files: Sequence[Path]) -> str:
    if not files:
        return " ".join(found.refusals) or "It holds no .py, .ipynb or .m file."
    if len(files) > MAX_FILES:
        return f"It holds over {MAX_FILES:,} files of code. Leave only the exercise."
    for folder in sorted({folder for file in files for folder in file.parents if folder.is_relative_to(found.folder)}):
        with suppress(ValueError):  # it is no export that can be read
            inside = roster(entries_of(folder))
            if inside.system and len({submission.students[0].name for submission in inside.submissions}) > 1:
                return f"It holds a whole {inside.system} export, of {inside.students:,} students. Grade that alone."
    return ""


def _works(candidates: Sequence[Path], files: Sequence[Path], root: Path, run: bool) -> list[Work]:
    """The likeliest first. A main.py may say nothing of a backprop, so a work is as likely as its likeliest file."""
    scores = {file: likeness(file) for file in candidates}
    uses = {file: set() if file.suffix.lower() == ".m" else used_by(file, root) for file in files}
    reach = {file: _reached(file, uses) & scores.keys() for file in scores}
    imported = {module for file in scores for module in reach[file] if file not in reach[module]}
    works = []
    for program in sorted(scores.keys() - imported, key=lambda file: (-scores[file], file)):
        ranked = sorted(reach[program], key=lambda file: (-scores[file], file))
        best = scores[ranked[0]]
        likely = [file for file in ranked[: MAX_TRIED - 1] if scores[file] >= best - CLOSE]
        if program not in likely and run and scores[program] >= 0:
            likely.append(program)
        works.append(Work(tuple(likely), best))
    return sorted(dict.fromkeys(works), key=lambda work: -work.likeness)


def _fits_an_adapter(file: Path, wanted: Set[str] | None) -> bool:
    """Whether it has every name that the instructor's adapter asks for or, with none of those, an adapter itself."""
    if wanted is not None:
        return file.suffix.lower() != ".m" and wanted <= words_in(file)
    return bool(re.search(r"def +adapter *\(", text_of(file)))


def _reached(file: Path, uses: Mapping[Path, set[Path]]) -> set[Path]:
    """The file, what it imports, what that imports, and so on."""
    reached, waiting = set(), [file]
    while waiting:
        if (each := waiting.pop()) not in reached:
            reached.add(each)
            waiting += uses.get(each, ())
    return reached


def _check_works(works: Sequence[Work], root: Path, name: str, options: Options) -> Report:
    best = works[0].likeness
    if best > 0 and (count := len({work.files[0] for work in works if work.likeness == best})) > MAX_TRIED:
        reason = f"It holds {count:,} files that each look like a backprop. If it is a class, grade it alone."
        return Report("unchecked", reason, source=name)

    @cache  # two programs may share a module
    def check(file: Path) -> Report:
        return replace(check_file(file, None, options), source=f"{name}/{file.relative_to(root).as_posix()}")

    reports: dict[Work, Report] = {}
    for work in works[:MAX_TRIED]:
        if work.likeness < best - CLOSE and any(report.cause not in ELSEWHERE for report in reports.values()):
            break
        reports[work] = max(map(check, work.files), key=_telling)
        if reports[work].cause == Cause.TIMED_OUT:
            break
    return _settled(reports, name)


def _telling(report: Report) -> tuple[int, int, bool, bool]:
    """A fault that one file of a work shows stands, though another passes: a script may never try the penalty."""
    verdicts = ["unchecked", "correct", "wrong"]
    return (
        verdicts.index(report.verdict),
        len(report.mistakes),
        bool(report.needs_a_person),
        report.cause not in ELSEWHERE,
    )


def _settled(reports: Mapping[Work, Report], name: str) -> Report:
    """Where several works hold a backprop, and they differ, none is preferred."""
    attempts = {work: report for work, report in reports.items() if report.cause not in ELSEWHERE}
    begun = {work: report for work, report in attempts.items() if report.cause != Cause.STARTER}
    (likeliest, first), *others = (begun or attempts or reports).items()
    # A work that could not be checked may be the one that was meant, unless its name and text make that less likely.
    rivals = [report for work, report in others if report.verdict != "unchecked" or work.likeness == likeliest.likeness]
    if first.verdict != "unchecked" and any(_outcome(rival) != _outcome(first) for rival in rivals):
        listed = ", ".join(f"{report.source} is {report.verdict}" for report in (first, *rivals))
        return Report("unchecked", f"It holds several backprops, which differ: {listed}. Keep one.", source=name)
    return first


def _outcome(report: Report) -> tuple[str, set[str]]:
    return report.verdict, {mistake.id for mistake in report.mistakes}
