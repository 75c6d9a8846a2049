"""An Octave function as a Python callable, run by a real `octave`."""

import inspect
import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from manualbp.check.failure import Unusable
from manualbp.check.source.code import Code
from manualbp.check.source.files import read_text

HEADER = re.compile(r"\s*function\s+(?:\[([^\]]*)\]\s*=|(\w+)\s*=)?\s*(\w+)\s*\(([^)]*)\)")
COMMENTS = re.compile(r"(?ms)^\s*[%#]\{\s*$.*?^\s*[%#]\}\s*$|[%#][^\n]*|\.\.\.[^\n]*\n")


class OctaveError(Exception):
    def __init__(self, message: str, progress: int) -> None:
        super().__init__(message)
        self.progress = progress


@dataclass(eq=False)
class Octave:
    """One process for all the calls. It runs in the current folder, which holds copies of the files in use."""

    files: dict[str, Path]  # by function

    @cached_property
    def pipes(self) -> tuple[BinaryIO, BinaryIO]:
        program = shutil.which("octave") or shutil.which("octave-cli")
        if program is None:
            raise Unusable("Checking a .m file needs GNU Octave, and there is no octave on the PATH. Install it.")
        (theirs_in, ours_out), (ours_in, theirs_out) = os.pipe(), os.pipe()
        shutil.copy(Path(__file__).with_name("manualbp_serve.m"), ".")
        command = f"manualbp_serve('/dev/fd/{theirs_in}', '/dev/fd/{theirs_out}')"
        options = ["--norc", "--quiet", "--no-history", "--no-window-system", "--no-line-editing"]
        subprocess.Popen([program, *options, "--eval", command], pass_fds=(theirs_in, theirs_out))
        os.close(theirs_in)
        os.close(theirs_out)
        return os.fdopen(ours_out, "wb"), os.fdopen(ours_in, "rb")

    def call(self, name: str, outputs: int, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        requests, replies = self.pipes
        request = f"{{'{name}', {outputs}, {_literal(list(arguments))}}}".encode()
        requests.write(b"%12d" % len(request) + request)
        requests.flush()
        reply = replies.readline().decode(errors="replace")
        if not reply:
            raise Unusable("Octave ended before the function returned. Remove any call to exit or quit.")
        if not reply.startswith("!"):
            return tuple(json.loads(reply.replace("Inf", "Infinity").replace("NA,", "NaN,"), object_hook=_matrix))
        message, *frames = reply[1:].rstrip("\n").split("\t")
        stack = [(f, int(line)) for f, _, line in (frame.rpartition(":") for frame in frames) if f in self.files]
        if missing := re.match(r"'(\w+)' undefined", message):
            message += f". If it is a function, put {missing[1]}.m beside the file."
        elif re.match("(input|keyboard): ", message):
            raise Unusable("It waits for input. Remove the call to input or keyboard.")
        at = ""
        if stack:
            path, number = self.files[stack[0][0]], stack[0][1]
            line = "".join(read_text(path).split("\n")[number - 1 : number])
            at = f"\n{path.name}, line {number}:  {line.strip():.100}"
        raise OctaveError(f"It crashes in Octave: {message:.300}{at}", stack[-1][1] if stack else 0)


@dataclass(eq=False)
class OctaveFunction:
    octave: Octave
    name: str
    outputs: list[str]
    numbers: list[int]
    __signature__: inspect.Signature

    def __call__(self, *arguments: Any) -> tuple[Any, ...]:
        return self.octave.call(self.name, len(self.outputs), arguments)


def load_octave(path: Path, root: Path | None) -> Code:
    """Only the files that the function mentions are copied, so that no other can shadow a built-in."""
    header = _header(path)
    if header is None:
        raise Unusable("It does not start with a function. Check the file that holds the cost function.")
    main = path.stem if re.fullmatch(r"[A-Za-z]\w*", path.stem, re.A) else header[3]
    others = [] if root == path else sorted(path.parent.glob("*.m"))
    beside = {p.stem: p for p in others if p.is_file() and p.stem not in (main, header[3])}  # not another version of it
    octave, functions = Octave({}), {}
    # A cost that is kept apart from its gradient takes the same parameters.
    partners = {
        n: p
        for n, p in beside.items()
        if re.search("cost|loss", n, re.I) and _parameters(_header(p)) == _parameters(header)
    }
    for name, file in [*partners.items(), (main, path)]:
        texts = _copy_with_helpers(name, file, beside, octave.files)
        found = _header(file)
        assert found is not None
        parameters = [inspect.Parameter(f"{p}_", inspect.Parameter.POSITIONAL_ONLY) for p in _parameters(found)]
        numbers = [int(n) for n in re.findall(r"(?<![\w.])\d{1,6}(?![\w.])", " ".join(texts))]
        outputs = re.findall(r"\w+", found[1] or found[2] or "")
        functions[name] = OctaveFunction(octave, name, outputs, numbers, inspect.Signature(parameters))
    octave.pipes  # noqa: B018 - start it now, or say that it is missing
    return Code(lambda: {header[3]: functions[main]} | functions if main != header[3] else functions, [main])


def _copy_with_helpers(name: str, path: Path, beside: dict[str, Path], copied: dict[str, Path]) -> list[str]:
    if name in copied:
        return []
    copied[name] = path
    Path(f"{name}.m").write_text(read_text(path), encoding="utf-8")
    texts = [COMMENTS.sub(" ", read_text(path))]
    for word in sorted(beside.keys() & re.findall(r"\w+", texts[0])):
        texts += _copy_with_helpers(word, beside[word], beside, copied)
    return texts


def _header(path: Path) -> re.Match[str] | None:
    return HEADER.match(COMMENTS.sub(" ", read_text(path)))


def _parameters(header: re.Match[str] | None) -> list[str]:
    names = [name.partition("=")[0].strip() for name in header[4].split(",")] if header else []
    return [name if name.isidentifier() else f"unused{i}" for i, name in enumerate(names) if name]


def _literal(value: Any) -> str:
    """Every number arrives as a double: with an integer type, 1/m would be 0."""
    if isinstance(value, list) and any(isinstance(item, np.ndarray) for item in value):
        return "{" + ", ".join(map(_literal, value)) + "}"
    array = np.atleast_2d(np.asarray(value, float))
    return f"reshape(sscanf('{' '.join(map(repr, array.ravel('F').tolist()))}', '%f'), {len(array)}, {array.shape[1]})"


def _matrix(fields: dict[str, Any]) -> Any:
    return np.array(fields["entries"][:-1], float).reshape(fields["rows"], -1 if fields["rows"] else 0, order="F")
