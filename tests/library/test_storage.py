import json
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import manualbp as mb
from manualbp import storage

NET = mb.Network.random([3, 4, 2, 3], ["relu", {"sigmoid": 2.0}], "softmax", seed=0)
SUFFIXES = [".npz", ".mat"]


def described(net):
    return repr(net), [(theta.dtype, theta.tolist()) for theta in net.thetas]


@pytest.mark.parametrize("suffix", [*SUFFIXES, ""])
@pytest.mark.parametrize("net", [NET, mb.Network.random([1] * 13, "tanh", "linear", "squared_error", dtype="f4")])
def test_round_trip(tmp_path, suffix, net):
    net.save(tmp_path / f"net{suffix}")
    assert [path.name for path in tmp_path.iterdir()] == [f"net{suffix}"]
    assert described(mb.Network.load(str(tmp_path / f"net{suffix}"))) == described(net)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_version_1_still_opens(suffix):
    expected = mb.Network([[[0.5, -1], [2, 0.25]], [[1, 2, 3]]], [{"sigmoid": 2.0}], "linear", "squared_error")
    assert described(mb.Network.load(Path(__file__).parents[1] / "data" / f"version-1{suffix}")) == described(expected)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_version_2_still_opens(suffix):
    expected = mb.Network([[[0.5, -1], [2, 0.25]], [[1, 2, 3]]], [{"leaky_relu": 0.2}], "softplus", "squared_error")
    assert described(mb.Network.load(Path(__file__).parents[1] / "data" / f"version-2{suffix}")) == described(expected)


def test_every_file_is_written_as_version_2(tmp_path):
    NET.save(tmp_path / "net.npz")
    with np.load(tmp_path / "net.npz") as entries:
        assert json.loads(entries["manualbp"].item())["version"] == 2


def test_a_plain_mat_file_is_a_sigmoid_network(tmp_path):
    savemat(tmp_path / "w.mat", {"X": np.ones(9), "Theta2": np.ones((2, 5)), "Theta1": np.ones((4, 4))})
    assert repr(mb.Network.load(tmp_path / "w.mat")) == repr(mb.Network.random([3, 4, 2]))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_file_cut_anywhere_is_refused(tmp_path, suffix):
    path = tmp_path / f"net{suffix}"
    NET.save(path)
    whole = path.read_bytes()
    for length in range(0, len(whole), 8):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="expected"):
            mb.Network.load(path)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.npz", lambda path: np.savez(path, x=[1]), "no manualbp network"),
        ("a.npz", lambda path: np.savez(path, manualbp=json.dumps({"version": 3})), "Upgrade"),
        ("a.npz", lambda path: np.savez(path, manualbp=np.array([print], object)), "Object arrays"),
        ("a.mat", lambda path: path.write_text("# Created by Octave\n" * 20), "save -v7"),
        ("a.mat", lambda path: savemat(path, {"X": [1]}), "no weights"),
        ("a.mat", lambda path: savemat(path, {"Theta1": [[1, 2]], "Theta3": [[1, 2]]}), "Theta1 to Theta2"),
        ("a.mat", lambda path: savemat(path, {"Theta1": [[1, 2]], "Theta2": [[1, 2, 3]]}), "do not chain"),
    ],
)
def test_foreign_and_newer_files(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(ValueError, match=message):
        mb.Network.load(tmp_path / name)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_oversized_files_and_failed_saves_leave_the_old_file_whole(tmp_path, suffix, monkeypatch):
    path = tmp_path / f"net{suffix}"
    NET.save(path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="cannot be stored"):
        mb.Network(NET.thetas, mb.Activation(np.sin, np.cos)).save(path)
    monkeypatch.setattr(storage, "MAX_BYTES", 100)
    for action in (mb.Network.random([9, 9]).save, mb.Network.load):
        with pytest.raises(ValueError, match="over the limit"):
            action(path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)
