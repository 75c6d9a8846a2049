"""Classes to grade: students' files, as a folder or a zip, and the table that comes back."""

import csv
import io
import zipfile

from submissions import source

NG = source("ng.py")
HELPERS, MAIN = NG[: NG.index("def nnCost")], "from helpers import *\n" + NG[NG.index("def nnCost") :]
ON_BIAS = source("ng.py", ("G[:, 1:] += lambda_ / m * T[:, 1:]", "G += lambda_ / m * T"))


def doing(line):
    return "import ctypes, os, sys\n" + source("ng.py", ("    m = X", f"    {line}\n    m = X"))


def a_class(folder, files):
    for name, content in files.items():
        path = folder / "class" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / "class"


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def a_zip(folder, files):
    (folder / "download.zip").write_bytes(zipped(files))
    return folder / "download.zip"


def rows_in(path, key="submission"):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {each[key]: each for each in csv.DictReader(file)}


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
