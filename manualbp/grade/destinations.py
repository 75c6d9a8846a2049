"""Where the table and the feedback go, which is never over a submission."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from manualbp.grade.download import Download
from manualbp.grade.exports import Submission
from manualbp.grade.files import files_in
from manualbp.terminal import printable
from manualbp.writing import check_destination

OUR_START = re.compile(rb"(\xef\xbb\xbf)?submission,verdict,cost,|(CORRECT|WRONG|UNCHECKED): ")
MAX_NAME = 200  # bytes, where file systems allow 255


@dataclass(frozen=True)
class Destinations:
    csv: Path | None = None
    feedback: Path | None = None

    def holds_results(self, entry: Path) -> bool:
        """Whether an entry of the class is only what an earlier run wrote to these same places."""
        leads_there = any(_real(path).is_relative_to(_real(entry)) for path in (self.csv, self.feedback) if path)
        return leads_there and _is_ours(entry)

    def prepare(self, given: Path, download: Download) -> None:
        """Raises ValueError unless it is safe to write. `given` is the zip or folder on the command line."""
        if self.feedback and _real(self.feedback) in (_real(given), _real(download.folder)):
            raise ValueError("The feedback would be mixed with the submissions. Give it a folder of its own.")
        submissions = download.roster.submissions
        paths = [self.csv] if self.csv else []
        if self.feedback:
            paths += [self.feedback, *(self.feedback / name for names in feedback_names(submissions) for name in names)]
        theirs = {_real(entry) for submission in submissions for entry in submission.files}
        for path in paths:
            real = _real(path)
            replaces = real.is_relative_to(_real(given)) and real.is_file() and not _is_ours(real)
            if replaces or not theirs.isdisjoint([real, *real.parents]):
                raise ValueError(f"{path} is among the submissions, so it was left alone. Choose another name.")
        if self.feedback:
            self.feedback.mkdir(parents=True, exist_ok=True)
        if self.csv:
            check_destination(self.csv, ".csv")


def feedback_names(submissions: Sequence[Submission]) -> list[list[str]]:
    """For each submission, a file name for each of its students. No two are alike, even where case is ignored."""
    taken = set()

    def unique(stem: str) -> str:
        stem = printable(stem).replace("\n", " ").replace("\\", "_").encode()[:MAX_NAME].decode(errors="ignore")
        name, number = f"{stem}.txt", 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem} ({number}).txt"
        taken.add(name.casefold())
        return name

    return [[unique(_stem(each.name, student.name)) for student in each.students] for each in submissions]


def _stem(submission: str, student: str) -> str:
    """Gradescope's folders have only numbers, so the name is added. It is any text that the student typed."""
    if student not in submission:
        submission += "_" + re.sub(r'[:*?<>|"]', "_", student)
    return submission.replace("/", "_")


def _is_ours(entry: Path) -> bool:
    def start(file: Path) -> bytes:
        with file.open("rb") as opened:
            return opened.read(64)

    return all(OUR_START.match(start(file)) for file in files_in(entry))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
