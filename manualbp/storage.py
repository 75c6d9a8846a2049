"""Networks on disk: a versioned .npz without pickle, or a MATLAB .mat. docs/training.md gives the format."""

import json
import math
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from manualbp.arrays import Array
from manualbp.writing import replacing

VERSION = 2  # the same layout as version 1, with more activations
HEADER = "manualbp"  # the entry that holds the version, the number of layers, the activations and the loss, as JSON
MAX_BYTES = 2**30  # once unpacked
OPTIONS = ("hidden", "output", "loss")


class _Refused(ValueError):
    pass


def save(path: Path, thetas: tuple[Array, ...], options: dict[str, Any]) -> None:
    entries: dict[str, Any] = {HEADER: json.dumps({"version": VERSION, "layers": len(thetas), **options})}
    entries |= {f"Theta{l}": theta for l, theta in enumerate(thetas, start=1)}
    with replacing(path) as file:
        if path.suffix.lower() == ".mat":
            from scipy.io import savemat

            savemat(file, entries)
        else:
            np.savez(file, **entries)
        _limit(file.tell())  # never write what `load` would refuse


def load(path: Path) -> tuple[list[Array], dict[str, Any]]:
    """The thetas, and the other arguments of Network."""
    is_mat = path.suffix.lower() == ".mat"
    with path.open("rb") as file:
        try:
            return _unpack(_read_mat(file) if is_mat else _read_npz(file))
        except _Refused as error:
            raise ValueError(f"{path}: {error}") from None
        except Exception as error:  # the readers raise a dozen kinds of error for a damaged file
            expected = "a binary .mat file; in Octave or MATLAB, write it with save -v7"
            raise ValueError(
                f"{path} is truncated, damaged or of another kind ({error!s:.80}); "
                f"expected {expected if is_mat else 'an .npz file written by Network.save'}."
            ) from error


def _read_npz(file: BinaryIO) -> dict[str, Array]:
    with zipfile.ZipFile(file) as archive:
        if f"{HEADER}.npy" not in archive.namelist():
            raise _Refused(
                "this archive holds no manualbp network. Load its arrays yourself, and pass them to Network."
            )
        _limit(sum(member.file_size for member in archive.infolist()))
    file.seek(0)
    with np.load(file, allow_pickle=False) as entries:
        return {name: entries[name] for name in filter(_is_ours, entries)}


def _read_mat(file: BinaryIO) -> dict[str, Array]:
    from scipy.io import loadmat, whosmat

    listed = [(name, shape, kind) for name, shape, kind in whosmat(file) if _is_ours(name)]
    _limit(sum(math.prod(shape) * (4 if kind == "single" else 8) for _, shape, kind in listed))
    for name, _, kind in listed:
        if kind in ("cell", "struct", "sparse"):
            raise _Refused(f"{name} is a {kind} array; expected a plain matrix.")
    with warnings.catch_warnings(action="error"):  # SciPy only warns of a variable that it cannot read
        entries = loadmat(file, variable_names=[name for name, _, _ in listed])
    return {name: entries[name] for name, _, _ in listed}


def _is_ours(name: str) -> bool:
    return name == HEADER or bool(re.fullmatch(r"Theta\d+", name))


def _limit(size: int) -> None:
    if size > MAX_BYTES:
        raise _Refused(f"the network takes {size / 2**20:,.0f} MB, over the limit of {MAX_BYTES / 2**20:,.0f} MB.")


def _unpack(entries: dict[str, Array]) -> tuple[list[Array], dict[str, Any]]:
    layers, options = len(entries), {}
    if HEADER in entries:
        header = json.loads(entries.pop(HEADER).item())
        if header["version"] > VERSION:
            raise _Refused(f"its format is version {header['version']}, newer than this {VERSION}. Upgrade manualbp.")
        layers, options = header["layers"], {name: header[name] for name in OPTIONS}
    names = [f"Theta{l}" for l in range(1, len(entries) + 1)]
    if not entries or layers != len(entries) or set(names) != set(entries):
        expected = f"Theta1 to Theta{layers}" if layers > 1 else "Theta1, Theta2, …"
        raise _Refused(f"found {', '.join(sorted(entries)) or 'no weights'}; expected {expected}.")
    return [entries[name] for name in names], options
