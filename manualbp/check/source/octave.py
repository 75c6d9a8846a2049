"""An Octave function as a Python callable, run by a real `octave`."""

import inspect
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from manualbp.check.failure import ALLOW_READ, Unusable
from manualbp.check.source.code import Code
from manualbp.check.source.files import read_text

HEADER = re.compile(r"\s*function\b\s*(?:\[([^\]]*)\]\s*=|(\w+)\s*=)?\s*(\w+)\s*\(([^)]*)\)")
STRING_OR_COMMENT = re.compile(
    r"""(?P<string> "(?:[^"\\\n]|\\.)*" | (?<![\w)\]}.'])'(?:[^'\n]|'')*' )  # after a value, ' is a transpose
      | ^[ \t]*[%#]\{[ \t]*$ [\s\S]*? ^[ \t]*[%#]\}[ \t]*$
      | [%#].*
      | \.\.\..*\n""",
    re.MULTILINE | re.VERBOSE,
)
REPLY = b"\x01manualbp "  # sets a reply apart from what the function prints
NOT_OPENED = re.compile(r"(unable to|cannot|could not|failed to) open|invalid stream number|Permission denied")
# What a backprop tends to use of MATLAB's toolboxes, and the same in plain Octave.
MATLAB_ONLY = {
    "logsig": "1 ./ (1 + exp(-z))",
    "tansig": "tanh(z)",
    "purelin": "z",
    "poslin": "max(z, 0)",
    "ind2vec": "(1:K)' == y(:)'",
    "vec2ind": "[~, y] = max(Y)",
    "dummyvar": "y(:) == 1:K",
    "onehotencode": "y(:) == 1:K",
    "sumsqr": "sum(x(:) .^ 2)",
    "dlarray": "the array itself",
    "gpuArray": "the array itself",
}


class OctaveError(Exception):
    def __init__(self, message: str, progress: int, final: bool = False) -> None:
        super().__init__(message)
        self.progress = progress  # the line of the called function that it reached
        self.final = final  # no other way of calling it could help


@dataclass(eq=False)
class Octave:
    """One process for all the calls. It runs in the current folder, which holds copies of the files in use."""

    files: dict[str, Path]  # by function
    is_submission: bool  # so that it may read only its own files

    @cached_property
    def process(self) -> "subprocess.Popen[bytes]":
        program = shutil.which("octave-cli") or shutil.which("octave")
        if program is None:
            raise Unusable("Checking a .m file needs GNU Octave, and there is no octave on the PATH. Install it.")
        shutil.copy(Path(__file__).with_name("manualbp_serve.m"), ".")
        options = ["--norc", "--quiet", "--no-history", "--no-window-system", "--no-line-editing"]
        command = [program, *options, "--eval", "manualbp_serve"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def call(self, name: str, outputs: int, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        reply = self._exchange(f"{{'{name}', {outputs}, {_cell(arguments)}}}".encode())
        if reply.startswith("!"):
            identifier, message, *frames = reply[1:].rstrip("\r\n").split("\t")
            stack = [(f, int(line)) for f, _, line in (frame.rpartition(":") for frame in frames) if f in self.files]
            raise self._error(identifier, message, stack)
        return tuple(json.loads(reply.replace("Inf", "Infinity").replace("NA,", "NaN,"), object_hook=_matrix))

    def _exchange(self, request: bytes) -> str:
        assert self.process.stdin and self.process.stdout
        with suppress(OSError):  # it has ended
            self.process.stdin.write(b"%12d" % len(request) + request)
            self.process.stdin.flush()
        for line in self.process.stdout:
            if line.startswith(REPLY):
                return line.removeprefix(REPLY).decode(errors="replace")
            if line.strip():
                os.write(2, line)
        raise Unusable("Octave ended before the function returned. Remove any call to exit or quit.")

    def _error(self, identifier: str, message: str, stack: list[tuple[str, int]]) -> Exception:
        """`stack` holds each of the user's files, innermost first, with its line."""
        if identifier == "manualbp:input":
            return Unusable("It waits for input. Remove the call to input or keyboard.")
        if syntax := re.match(r"parse error near line (\d+) of file '?(\w+)\.m'?", message):
            stack = [(syntax[2], int(syntax[1])), *stack] if syntax[2] in self.files else stack
        at, code = "", ""
        if stack:
            path, number = self.files[stack[0][0]], stack[0][1]
            line = "".join(read_text(path).split("\n")[number - 1 : number])
            at, code = f"\n{path.name}, line {number}:  {line.strip():.100}", _code(path)
        certain = _beyond_help(message, code)
        if self.is_submission and NOT_OPENED.search(message):
            certain = f"It cannot open a file, perhaps one that is not its own: {message:.200}. {ALLOW_READ}"
        text = certain or f"It crashes in Octave: {message:.300}"
        return OctaveError(text + at, stack[-1][1] if stack else 0, final=bool(certain))


def _beyond_help(message: str, code: str) -> str:
    """The reason and the next step, if Octave's error in this code does not depend on how it was called."""
    if message.startswith("parse error"):
        return "It has a syntax error, or syntax that only MATLAB has. Mend that, and check it again."
    if "unrecognized type argument 'all'" in message:
        return "It uses MATLAB's option 'all', which this Octave lacks. Write sum(x(:)) for sum(x, 'all')."
    undefined = re.match(r"'(\w+)' undefined", message)
    if undefined is None or _is_variable(undefined[1], code):
        return ""
    name = undefined[1]
    if name in MATLAB_ONLY:
        return f"It calls {name}, which MATLAB has and Octave lacks. Write {MATLAB_ONLY[name]} in its place."
    if f"The '{name}' function" in message:  # Octave keeps a list of those that it has not yet got
        return f"It calls {name}, which MATLAB has and plain Octave lacks. Write that step without it."
    advice = f"If it is a function of yours, put {name}.m beside the file. If it is MATLAB's, write it out."
    return f"It uses {name}, which is not defined. {advice}"


def _is_variable(name: str, code: str) -> bool:
    """A parameter, or something that is assigned: another call might have given it a value."""
    return bool(re.search(rf"\bfunction\b.*\b{name}\b|\b{name}\b(\(.*\)|[\w, ~]*\])?\s*=(?!=)", code))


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
    octave, functions = Octave({}, is_submission=root is not None), {}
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
    octave.process  # noqa: B018 - start it now, or say that it is missing
    return Code(lambda: {header[3]: functions[main]} | functions if main != header[3] else functions, [main])


def _copy_with_helpers(name: str, path: Path, beside: dict[str, Path], copied: dict[str, Path]) -> list[str]:
    if name in copied:
        return []
    copied[name] = path
    Path(f"{name}.m").write_text(read_text(path), encoding="utf-8")
    texts = [_code(path)]
    for word in sorted(beside.keys() & re.findall(r"\w+", texts[0])):
        texts += _copy_with_helpers(word, beside[word], beside, copied)
    return texts


def _code(path: Path) -> str:
    """The file without its comments, and with continued lines joined."""
    return STRING_OR_COMMENT.sub(lambda found: found["string"] or " ", read_text(path))


def _header(path: Path) -> re.Match[str] | None:
    return HEADER.match(_code(path))


def _parameters(header: re.Match[str] | None) -> list[str]:
    names = [name.partition("=")[0].strip() for name in header[4].split(",")] if header else []
    return [name if name.isidentifier() else f"unused{i}" for i, name in enumerate(names) if name]


def _cell(values: Iterable[Any]) -> str:
    return "{" + ", ".join(map(_literal, values)) + "}"


def _literal(value: Any) -> str:
    """Every number arrives as a double: with an integer type, 1/m would be 0."""
    if isinstance(value, list) and any(isinstance(item, np.ndarray) for item in value):
        return _cell(value)
    array = np.atleast_2d(np.asarray(value, float))
    return f"reshape(sscanf('{' '.join(map(repr, array.ravel('F').tolist()))}', '%f'), {len(array)}, {array.shape[1]})"


def _matrix(fields: dict[str, Any]) -> Any:
    return np.array(fields["entries"][:-1], float).reshape(fields["rows"], -1 if fields["rows"] else 0, order="F")
