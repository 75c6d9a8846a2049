"""A submission reads its own files, the adapter's and what is installed. Nothing else reaches its feedback."""

import os
import sqlite3
from contextlib import closing

import pytest

from classes import LOOP, NG, a_class, doing
from manualbp.check.child import landlock
from manualbp.check.failure import Unusable
from manualbp.check.launch import Child
from manualbp.check.options import Options
from manualbp.cli import main
from manualbp.grade.choosing import check_submission
from manualbp.grade.exports import plain
from submissions import source

SECRET = "the_model_answer"
FLAG = "--allow-read"
needs_the_kernel = pytest.mark.skipif(not landlock.version(), reason="this system has no Landlock")


@pytest.fixture
def secret(tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/answers.py").write_text(f"{SECRET} = = 1\n")
    return tmp_path / "private/answers.py"


def report_on(entry, **options):
    report = check_submission(plain(entry), Options(timeout=200, **options), frozenset(), None)
    assert SECRET not in f"{report}{report.to_json()}"
    return report


def test_a_script_cannot_print_another_file(tmp_path, secret, enforcement):
    folder = a_class(tmp_path, {"ada.py": f"raise ValueError(open({str(secret)!r}).read())\n" + LOOP})
    report = report_on(folder / "ada.py")
    assert report.verdict == "unchecked" and FLAG in report.reason and str(secret) in report.reason


def test_a_function_cannot_print_the_next_student_s_work(tmp_path, enforcement):
    folder = a_class(
        tmp_path, {"ada/ex4.py": doing("raise ValueError(open('../bo/ex4.py').read())"), "bo/ex4.py": SECRET}
    )
    assert FLAG in report_on(folder / "ada").reason


def test_every_other_way_to_a_file_is_closed(tmp_path, secret, enforcement, monkeypatch):
    pytest.importorskip("pyarrow")
    monkeypatch.setenv("CANVAS_TOKEN", SECRET)
    monkeypatch.setenv("PYTHONPATH", str(secret.parent), prepend=os.pathsep)
    with closing(sqlite3.connect(secret.with_name("marks.db"))) as marks:
        marks.execute(f"CREATE TABLE {SECRET} (mark)")
    script = f"""
import io, linecache, os, shutil, sqlite3, pyarrow
path = {str(secret)!r}
for number, way in enumerate([
    lambda: io.FileIO(path), lambda: open(path, "a+"), lambda: os.open(path, os.O_RDONLY), lambda: open("link.txt"),
    lambda: shutil.copy(path, "mine"), lambda: os.rename(path, "mine"), lambda: os.link(path, "mine"),
    lambda: os.symlink(path, "mine"), lambda: pyarrow.OSFile(path), lambda: pyarrow.memory_map("link.txt"),
    lambda: sqlite3.connect(os.path.dirname(path) + "/marks.db"),
    lambda: os.listdir(os.path.dirname(path))[0],
    lambda: __import__("answers"), lambda: linecache.getlines(path)[0], lambda: os.environ["CANVAS_TOKEN"],
    lambda: open("/proc/self/root" + path), lambda: open("/proc/{os.getpid()}/environ"),
]):
    try:
        way()
    except (OSError, ImportError, LookupError):
        continue
    raise SystemExit(f"way {{number}} is open")
assert os.listdir("..") == ["ada"] and open("data.txt").read() == "mine"
"""
    folder = a_class(tmp_path, {"ada/train.py": script + LOOP, "ada/data.txt": "mine", "bo/train.py": SECRET})
    (folder / "ada/link.txt").symlink_to(secret)
    report = report_on(folder / "ada")
    assert report.verdict == "correct", str(report)


@needs_the_kernel
def test_the_kernel_refuses_a_read_that_the_guard_cannot_see(tmp_path, secret):
    script = f"import ctypes\nraise SystemExit('got %d' % ctypes.CDLL(None).open({bytes(secret)!r}, 0))\n"
    assert "got -1" in report_on(a_class(tmp_path, {"ada.py": script + LOOP}) / "ada.py").reason


@needs_the_kernel
def test_octave_cannot_print_another_file(tmp_path, secret, program):
    program("octave")
    text = source("nnCostFunction.m", ("  m = size", f"  error(fileread('{secret}'));\n  m = size"))
    assert FLAG in report_on(a_class(tmp_path, {"ada/nnCostFunction.m": text}) / "ada").reason


def test_a_checkout_on_the_path_is_not_installed(tmp_path, secret, enforcement, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(secret.parent), prepend=os.pathsep)
    assert FLAG in report_on(a_class(tmp_path, {"ada.py": "import answers\n" + LOOP}) / "ada.py").reason


@pytest.mark.parametrize(("link", "others"), [("helpers.py", {}), ("data.txt", {"ada/more.zip": b""})])
def test_the_checker_follows_no_link_out_of_a_submission(link, others, tmp_path, secret):
    folder = a_class(tmp_path, {"ada/ex4.py": NG} | others)
    (folder / "ada" / link).symlink_to(secret)
    assert report_on(folder / "ada").reason.startswith(f"{link} is a link")


def test_the_checker_takes_a_tape_from_scratch_alone(tmp_path, secret):
    (tmp_path / "soft").symlink_to(secret)
    (tmp_path / "hard").hardlink_to(secret)
    for name in ("soft", "hard", str(secret), "private/answers.py"):
        with pytest.raises(Unusable, match="checker's own files"):
            Child(None, tmp_path).opened(name)


@pytest.mark.slow
def test_an_adapter_brings_its_modules_and_no_more(tmp_path, secret, enforcement):
    adapter = secret.with_name("adapter.py")
    adapter.write_text(
        "import submission\nfrom tools.calling import call\n"
        "def adapter(thetas, X, Y, lam):\n    return call(submission.f, [thetas, X, Y, lam])\n"
    )
    (secret.parent / "tools").mkdir()
    (secret.parent / "tools/calling.py").write_text("from spreading import call\n")
    (secret.parent / "spreading.py").write_text("def call(f, given):\n    return f(*given)\n")
    prying = source("adapter.py", ("    m, a", "    import answers\n    m, a"))
    folder = a_class(tmp_path, {"ada.py": source("adapter.py"), "bo.py": prying})
    assert report_on(folder / "ada.py", adapter=adapter).verdict == "correct"
    assert FLAG in report_on(folder / "bo.py", adapter=adapter).reason


def test_the_flag_allows_data_under_gradescope(tmp_path, enforcement):
    (tmp_path / "rate.txt").write_text("0.5")
    folder = a_class(tmp_path, {"train.py": "rate = float(open('../rate.txt').read())\n" + LOOP})
    command = ["check", str(folder / "train.py"), "--timeout", "200", "--gradescope", str(tmp_path / "results.json")]
    assert main(command) == 2 and FLAG in (tmp_path / "results.json").read_text()
    assert main([*command, FLAG, str(tmp_path / "rate.txt")]) == 0
    assert FLAG not in (tmp_path / "results.json").read_text()
