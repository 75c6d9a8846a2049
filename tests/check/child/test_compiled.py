"""A file that a program reaches through compiled code stays as it was, on every route, and the program is judged."""

import sqlite3
import textwrap
from contextlib import closing
from pathlib import Path

import pytest

from classes import snapshot
from manualbp.check import check
from manualbp.check.child import landlock
from manualbp.check.child.libraries import LARGE
from manualbp.check.compare.watching import record
from manualbp.check.options import Options

CODE = Path(__file__).parents[1] / "code"
needs_the_kernel = pytest.mark.skipif(not landlock.version(), reason="this system has no Landlock")

EMPTYING = """
import sqlite3
def empty():
    with sqlite3.connect({path!r}) as database:
        database.execute("DELETE FROM runs")
    assert sqlite3.connect({path!r}).execute("SELECT count(*) FROM runs").fetchone() == (0,)
"""


def database(path, padding=0):
    with closing(sqlite3.connect(path)) as made, made:
        made.execute("CREATE TABLE runs (loss, notes)")
        made.execute("INSERT INTO runs VALUES (0.5, zeroblob(?))", [padding])
    return str(path)


def watched(folder, text):
    """The recording of a program, which must leave the folder as it was."""
    (folder / "train.py").write_text(f"HOME = {str(folder)!r}\n" + textwrap.dedent(text))
    before = snapshot(folder)
    recording = record(folder / "train.py", Options(timeout=200))
    assert snapshot(folder) == before
    return recording


def test_a_watched_program_empties_a_copy_of_its_table(tmp_path, enforcement):
    text = EMPTYING.format(path=database(tmp_path / "runs.db")) + "empty()\n" + (CODE / "script.py").read_text()
    recording = watched(tmp_path, text)
    assert not recording.crashes and recording.tape.updates
    assert recording.warnings == ["train.py, line 6 changes runs.db. That was done to a copy, in a scratch folder."]


def test_a_called_function_changes_copies(tmp_path, enforcement):
    pytest.importorskip("h5py")
    (tmp_path / "model.h5").write_text("trained")
    saving = f"    from_a_library({str(tmp_path / 'model.h5')!r}, 'w').close()\n"
    text = (CODE / "ng.py").read_text() + "\nfrom h5py import File as from_a_library\n"
    text += EMPTYING.format(path=database(tmp_path / "runs.db")) + saving
    text += "import os\ndef sigmoid(z):\n    os.path.exists('done') or empty() or os.mkdir('done')\n"
    text += "    return 1 / (1 + np.exp(-z))\n"
    (tmp_path / "ex4.py").write_text(text)
    before = snapshot(tmp_path)
    assert check(tmp_path / "ex4.py", run=False, timeout=200).verdict == "correct"
    assert snapshot(tmp_path) == before


def test_the_unwatched_rerun_changes_copies(tmp_path, enforcement):
    (tmp_path / "model.bin").write_text("trained")
    recording = watched(
        tmp_path,
        """
        import io, numpy as np
        w = np.random.rand(3) * 2
        assert w.__class__ is np.ndarray, "this holds only when it is not watched"
        io.FileIO(HOME + "/model.bin", "w").write(b"random")
        assert open("model.bin").read() == "random" or exit()
        """,
    )
    assert recording.is_our_crash


def test_hdf5_and_parquet_are_read_and_written_as_usual(tmp_path, enforcement):
    h5py, pandas, _ = map(pytest.importorskip, ["h5py", "pandas", "pyarrow"])
    (tmp_path / "data/parts").mkdir(parents=True)
    with h5py.File(tmp_path / "data/model.h5", "w") as file:
        file["old"] = [1]
    for name in ("table.parquet", "data/parts/0.parquet"):
        pandas.DataFrame({"x": [1, 2]}).to_parquet(tmp_path / name)
    recording = watched(
        tmp_path,
        """
        import os, h5py, pyarrow as pa, pyarrow.parquet as pq
        from functools import partial
        from pathlib import Path
        with h5py.File(name=Path(HOME, "data/model.h5"), mode="a") as file:
            file.create_dataset("/layer1/W", data=[2]); file.create_group("/tmp/b")
        assert list(h5py.File("data/model.h5")) == ["layer1", "old", "tmp"]
        assert [len(table) for table in map(pq.read_table, ["table.parquet", "data/parts"])] == [2, 2]
        save = partial(pq.write_table, pa.table({"x": [3]}))
        save(HOME + "/table.parquet"); save("file://" + HOME + "/new.parquet"); save(HOME + "/data/parts/1")
        os.environ["HOME"] = HOME; save("~/home.parquet")
        pq.write_to_dataset(pa.table({"x": [3]}), HOME + "/more/parts")
        lengths = [len(pq.read_table(name)) for name in ("table.parquet", "new.parquet", "data/parts", "more/parts")]
        assert lengths == [1, 1, 3, 1], lengths
        """,
    )
    assert not recording.crashes


@pytest.mark.slow
def test_torch_saves_beside_a_trained_model_and_not_over_it(tmp_path, enforcement):
    pytest.importorskip("torch")
    (tmp_path / "model.pt").write_bytes(bytes(LARGE + 1))
    text = "import torch\ntorch.save({'w': 1}, HOME + '/model.pt')\nassert torch.load('model.pt') == {'w': 1}"
    recording = watched(tmp_path, text)
    assert not recording.crashes and "changes model.pt" in recording.warnings[0]


def test_a_large_file_is_copied_only_to_be_changed(tmp_path, enforcement):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "big.h5", "w") as file:
        file["x"] = range(LARGE // 4)
    database(tmp_path / "big.db", LARGE)
    recording = watched(
        tmp_path,
        """
        import h5py, os, sqlite3
        def is_copied(name): return os.stat(name).st_ino != INODES[name]
        """.replace("INODES", str({path.name: path.stat().st_ino for path in tmp_path.iterdir()}))
        + """
        assert h5py.File("big.h5")["x"][5] == h5py.File(HOME + "/big.h5", "r")["x"][5] == 5
        assert sqlite3.connect("big.db").execute("SELECT loss FROM runs").fetchone() == (0.5,)
        assert not is_copied("big.h5") and not is_copied("big.db")
        with h5py.File(HOME + "/big.h5", "r+") as file:
            file["x"][5] = 6
        assert list(h5py.File(HOME + "/big.h5")["x"][4:6]) == [4, 6] and is_copied("big.h5")
        """,
    )
    assert not recording.crashes
    assert not watched(tmp_path, EMPTYING.format(path=str(tmp_path / "big.db")) + "empty()").crashes


def test_an_attached_database_is_not_changed(tmp_path, enforcement):
    text = f"""
        import sqlite3
        sqlite3.connect(":memory:").executescript("ATTACH 'runs.db' AS near; DELETE FROM runs")
        sqlite3.connect(":memory:").executescript("ATTACH '{database(tmp_path / "runs.db")}' AS far; DELETE FROM runs")
    """
    assert [crash.line for crash in watched(tmp_path, text).crashes] == [5]


@needs_the_kernel
def test_the_kernel_refuses_what_the_guard_cannot_see(tmp_path):
    (tmp_path / "model.bin").write_text("trained")
    text = """
        import ctypes, multiprocessing, os
        c, path = ctypes.CDLL(None), os.fsencode(HOME + "/model.bin")
        assert c.open(path, os.O_WRONLY) == c.unlink(path) == c.symlink(path, b"link") == c.link(path, b"link") == -1
        assert c.open(path, os.O_RDONLY) > 0
    """
    assert not watched(tmp_path, text).crashes


@needs_the_kernel
def test_octave_cannot_write_outside_scratch(tmp_path, program):
    program("octave")
    (tmp_path / "model.txt").write_text("trained")
    header, _, body = (CODE / "nnCostFunction.m").read_text().partition("lambda)")
    writing = f"\nfile = fopen('{tmp_path / 'model.txt'}', 'w'); if file >= 0, fclose(file); end\n"
    (tmp_path / "nnCostFunction.m").write_text(header + "lambda)" + writing + body)
    assert check(tmp_path / "nnCostFunction.m", timeout=200).verdict == "correct"
    assert (tmp_path / "model.txt").read_text() == "trained"
