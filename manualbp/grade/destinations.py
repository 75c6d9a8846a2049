"""Where the table, the marks and the feedback go, which is never over a submission or a file of the instructor's."""

import os
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

from manualbp.grade.archives import DAMAGE, is_zip
from manualbp.grade.download import Download
from manualbp.grade.feedback import feedback_names
from manualbp.grade.files import files_in
from manualbp.writing import check_destination

OUR_START = re.compile(rb"(\xef\xbb\xbf)?submission,verdict,cost,|(CORRECT|WRONG|UNCHECKED): ")


@dataclass(frozen=True)
class Destinations:
    csv: Path | None = None
    feedback: Path | None = None  # a folder or a zip
    marks: Path | None = None

    @property
    def zipped(self) -> bool:
        return self.feedback is not None and is_zip(self.feedback) and not self.feedback.is_dir()

    def holds_results(self, entry: Path) -> bool:
        """Whether an entry of the class is only what an earlier run wrote to these same places."""
        leads_there = any(_real(path).is_relative_to(_real(entry)) for path in (self.csv, self.feedback) if path)
        return leads_there and all(map(_is_ours, files_in(entry)))

    def prepare(self, given: Path, download: Download) -> None:
        """Raises ValueError unless it is safe to write. `given` is the zip or folder on the command line."""
        folder = None if self.zipped else self.feedback
        if folder and _real(folder) in (_real(given), _real(download.folder)):
            raise ValueError("The feedback would be mixed with the submissions. Give it a folder of its own.")
        if self.marks:
            _check_marks(self.marks)
        named = [path for path in (self.csv, self.feedback, self.marks) if path]
        if len(set(map(_real, named))) < len(named):
            raise ValueError("--csv, --feedback and --marks each need a name of their own.")
        names = feedback_names(download.roster, zipped=False)
        reports = [folder / name for each in names for name in each] if folder else []
        theirs = {_real(entry) for submission in download.roster.submissions for entry in submission.files}
        for path in named + reports:
            real = _real(path)
            if real == _real(given) or not theirs.isdisjoint([real, *real.parents]):
                raise ValueError(f"{path} is among the submissions, so it was left alone. Choose another name.")
            if _has_content(path) and not _is_ours(path):
                raise ValueError(f"{path} exists, and is no earlier result, so it was left alone. Choose another name.")
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        for path in [path for path in named if path != folder] + reports:
            check_destination(path, ".csv")
            if not (path.exists() and not path.is_file()) and not os.access(_real(path).parent, os.W_OK):
                raise ValueError(f"{path} cannot be written: its folder is read-only.")


def _check_marks(path: Path) -> None:
    """Nothing tells an earlier result from the gradebook itself, or from one that was finished by hand."""
    if path.suffix.lower() != ".csv":
        raise ValueError(f"--marks writes CSV, and {path} does not end in .csv.")
    if _has_content(path):
        raise ValueError(
            f"{path} exists, and may hold marks of your own, so it was left alone. Give --marks a new name."
        )


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _is_ours(file: Path) -> bool:
    if not is_zip(file):
        with file.open("rb") as opened:
            return bool(OUR_START.match(opened.read(64)))
    try:
        with zipfile.ZipFile(file) as archive:
            return all(OUR_START.match(archive.open(member).read(64)) for member in archive.infolist())
    except DAMAGE:
        return False


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
