"""Code that misbehaves is unchecked, with the reason, and nothing of it outlives the check."""

import psutil
import pytest

from manualbp.check import check
from submissions import source, written


def with_line(line):
    return "import ctypes, os, subprocess, sys\n" + source("ng.py", ("    m = X", f"    {line}\n    m = X"))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sys.exit(0)", "calls exit()"),
        ("os._exit(0)", "exited, with status 0"),
        ("input()", "waits for input"),
        ("while True: print('x' * 10**5)", "floods its output"),
        ("kept = [np.zeros(10**8) for _ in range(100)]", "out of memory"),
        ("ctypes.string_at(0)", "crashed"),
    ],
)
@pytest.mark.slow
def test_misbehaviour(line, words, tmp_path):
    report = check(written(tmp_path / "a.py", with_line(line)))
    assert report.verdict == "unchecked" and words in report.reason, report


def test_a_time_out_leaves_no_process(tmp_path):
    line = (
        "child = os.fork(); child and print(os.getpid(), child, flush=True); child or os.setsid()\n    while True: pass"
    )
    reason = check(written(tmp_path / "a.py", with_line(line)), timeout=3).reason
    assert "timed out after 3 s" in reason
    assert [psutil.pid_exists(int(pid)) for pid in reason.splitlines()[-1].split()] == [False, False]


def test_it_runs_in_a_scratch_folder_without_the_answers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = "open('log.txt', 'w').close(); print('chatter'); assert not {'jax', 'manualbp.verify'} & set(sys.modules)"
    assert check(written(tmp_path / "a.py", with_line(line)))
    assert [path.name for path in tmp_path.iterdir()] == ["a.py"]
