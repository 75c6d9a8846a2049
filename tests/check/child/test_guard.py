"""A whole program runs as its author meant it to, and leaves the machine as it was."""

import json
import os
import socket
import subprocess
import sys
import textwrap

import pytest

RUNNER = """
import ast, json, sys
from pathlib import Path
import numpy
from manualbp.check.child.guard import guard
from manualbp.check.child.libraries import with_hook
program, scratch = map(Path, sys.argv[1:])
guarded = guard(program, None, scratch)
sys.path.insert(0, str(guarded.seen_as(program).parent))
names = {"__name__": "__main__", "__file__": str(guarded.seen_as(program)), "HOME": str(program.parent)}
tree = ast.Module([with_hook(each) for each in ast.parse(program.read_text()).body], [])
exec(compile(tree, program.name, "exec"), names)
print(json.dumps(guarded.warnings))
"""
FILES = {
    "project/data.csv": "1,2\n3,4\n",
    "project/log.txt": "old\n",
    "project/helper.py": "VALUE = 1\n",
    "project/out/a.txt": "a",
    "project/out/deep/b.txt": "b",
    "shared/far.txt": "far",
    "shared/distant.py": "VALUE = 2\n",
}


def snapshot(folder):
    return {p: (p.is_file() and p.read_bytes(), p.stat().st_mtime_ns, p.stat().st_mode) for p in folder.rglob("*")}


@pytest.fixture
def run(tmp_path):
    """Run a program under the guard, require that it ends well and changes nothing, and return the warnings."""

    def run(text):
        home, scratch = tmp_path / "home", tmp_path / "scratch"
        scratch.mkdir()
        for name, content in (FILES | {"project/train.py": textwrap.dedent(text).lstrip()}).items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(content)
        before = snapshot(home)
        command = [sys.executable, "-P", "-c", RUNNER, home / "project/train.py", scratch]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=100)
        assert done.returncode == 0, done.stderr
        assert snapshot(home) == before
        return json.loads(done.stdout.splitlines()[-1])

    return run


def test_it_reads_as_from_its_own_folder(run):
    assert not run("""
        import glob, os, sys, numpy as np, helper
        from pathlib import Path
        sys.path.append("../shared")
        import distant
        assert (helper.VALUE, distant.VALUE) == (1, 2)
        assert np.loadtxt("data.csv", delimiter=",").sum() == 10
        assert open("../shared/far.txt").read() == (Path(__file__).resolve().parents[1] / "shared/far.txt").read_text()
        assert open(os.path.join(HOME, "log.txt")).read() == "old\\n"
        assert sorted(os.listdir("..")) == ["project", "shared"]
        assert glob.glob("../shared/*.txt") == [os.path.join("../shared", "far.txt")]
        assert sorted(p.name for p in Path("..").rglob("*.txt")) == ["a.txt", "b.txt", "far.txt", "log.txt"]
        os.chdir("../shared")
        assert np.fromfile("far.txt", np.uint8).size == 3
        open(os.devnull, "w").write("x")
        try:
            open("absent.csv")
        except FileNotFoundError as error:
            assert error.filename == "absent.csv"
    """)


@pytest.mark.parametrize("folder", ["''", "HOME", "os.path.dirname(__file__)", "'../shared'"])
def test_it_reads_back_what_it_wrote(folder, run):
    run(f"""
        import bz2, gzip, os, pickle, shutil, tempfile, zipfile, numpy as np
        from pathlib import Path
        def at(name): return os.path.join({folder}, name)
        W = np.arange(4.0)
        np.save(at("w"), W); np.savez(at("w"), W=W); np.savetxt(at("data.csv"), W); W.tofile(at("w.bin"))
        with open(at("w.pkl"), mode="wb") as file:
            pickle.dump(W, file)
        for back in (np.load(at("w.npy")), np.load(at("w.npz"))["W"], np.loadtxt(at("data.csv")),
                     np.fromfile(at("w.bin")), pickle.loads(Path(at("w.pkl")).read_bytes())):
            assert (back == W).all()
        for module in (bz2, gzip):
            with module.open(at("packed"), "wt") as file:
                file.write("x")
            assert module.open(at("packed"), "rt").read() == "x"
        os.makedirs(at("runs/1")); Path(at("runs/1")).mkdir(exist_ok=True); Path(at("runs/1/done")).touch()
        shutil.copy2(at("w.npy"), at("runs"))
        shutil.copytree(at("runs"), at("again"))
        assert sorted(os.listdir(at("again"))) == ["1", "w.npy"] and "again" in os.listdir(at("."))
        with tempfile.TemporaryDirectory(dir=at(".")) as temporary:
            Path(temporary, "t").write_text("t")
        assert not os.path.exists(temporary)
        with tempfile.NamedTemporaryFile("w", dir=at("."), delete=False) as file:
            file.write("whole")
        os.replace(file.name, at("log.txt"))
        assert Path(at("log.txt")).read_text() == "whole"
    """)


@pytest.mark.parametrize("start", ["pass", "os.chdir(HOME)"])
def test_it_changes_moves_and_removes_its_own_files(start, run):
    run(f"""
        import os, shutil
        from pathlib import Path
        {start}
        for name in ("log.txt", "../shared/far.txt"):
            before = Path(name).read_text()
            with open(os.path.join(HOME, name), "a") as file:
                file.write("new")
            assert Path(name).read_text() == before + "new"
        os.chmod(os.path.join(HOME, "helper.py"), 0o600)
        os.remove(os.path.join(HOME, "data.csv"))
        assert not os.path.exists("data.csv") and "data.csv" not in os.listdir(HOME)
        os.renames("out/a.txt", "kept/a.txt")
        assert Path("out/deep/b.txt").read_text() == "b"
        shutil.move("../shared", "moved")
        assert sorted(os.listdir("moved")) == ["distant.py", "far.txt"] and os.listdir("..") == ["project"]
        shutil.rmtree(os.path.join(HOME, "out"))
        os.mkdir("out")
        assert os.listdir("out") == []
        Path("out").rmdir()
        Path(__file__).write_text("")
    """)


def test_what_would_fail_still_fails(run):
    assert not run("""
        import os
        for action, expected in [
            (lambda: os.symlink(HOME, "link"), PermissionError),
            (lambda: open("../shared/far.txt", "x"), FileExistsError),
            (lambda: os.mkdir("../shared"), FileExistsError),
            (lambda: os.remove("absent"), FileNotFoundError),
            (lambda: os.rmdir("../shared"), OSError),
            (lambda: os.chdir("absent"), FileNotFoundError),
            (lambda: os.listdir("absent"), FileNotFoundError),
        ]:
            try:
                action()
            except expected:
                continue
            raise AssertionError(expected)
        assert open("../shared/far.txt").read() == "far"
    """)


def test_compiled_code_works_on_copies_and_other_writes_are_refused(run):
    run("""
        import io, os, sqlite3
        assert io.FileIO("out/deep/b.txt").read() == b"b"
        io.FileIO("log.txt", "w").write(b"new")
        sqlite3.connect("out/runs.db").execute("create table runs (loss)")
        assert os.path.getsize("out/runs.db") and open(os.path.join(HOME, "log.txt")).read() == "new"
        try:
            io.FileIO(os.path.join(HOME, "log.txt"), "w")
        except PermissionError:
            pass
    """)


def test_commands_are_skipped_and_each_line_is_warned_of_once(run):
    warnings = run("""
        import os, subprocess
        for epoch in range(3):
            assert os.system(f"echo {epoch}") == 0
            open(f"new{epoch}/w.txt", "w").close()
        assert subprocess.check_output(["no-such-program", "--now"], text=True) == ""
        subprocess.run("echo x > log.txt", shell=True, check=True, cwd=HOME)
        assert os.popen("echo x").read() == input("Press Enter") == ""
    """)
    assert warnings == [
        "train.py, line 3 runs a command, which was skipped: echo 0",
        f"train.py, line 4 changes new0{os.sep}w.txt. That was done to a copy, in a scratch folder.",
        "train.py, line 5 runs a command, which was skipped: no-such-program --now",
        "train.py, line 6 runs a command, which was skipped: echo x > log.txt",
        "train.py, line 7 runs a command, which was skipped: echo x",
        "train.py, line 7 asks for input, and was given an empty line.",
    ]


def test_a_loop_that_asks_for_ever_ends(run):
    warnings = run("""
        try:
            while True: input()
        except EOFError:
            pass
    """)
    assert len(warnings) == 1


def test_a_connection_raises(run):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        warnings = run(f"""
            import socket, urllib.request
            try: socket.socket().connect({address})
            except OSError as error: assert "cannot use the network" in str(error)
            try: urllib.request.build_opener(urllib.request.ProxyHandler({{}})).open("http://{address[0]}:{address[1]}")
            except OSError as error: assert "cannot use the network" in str(error)
        """)
        assert len(warnings) == 2
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_libraries_import_and_save_as_usual(run):
    warnings = run("""
        import os, pandas, scipy.io, matplotlib.pyplot as plt
        from sklearn.datasets import load_iris
        import joblib
        table = pandas.DataFrame(load_iris().data)
        table.to_csv(os.path.join(HOME, "data.csv"), index=False)
        assert pandas.read_csv("data.csv").shape == (150, 4)
        scipy.io.savemat("w.mat", {"W": table.values}); joblib.dump(table, "table.joblib")
        assert (scipy.io.loadmat("w.mat")["W"] == joblib.load("table.joblib").values).all()
        plt.plot([1, 2]); plt.savefig("out/loss.png"); plt.show()
    """)
    assert [warning.split()[2] for warning in warnings] == ["5", "7", "9"]
