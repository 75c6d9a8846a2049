"""From a function, a file or a program to a report."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from manualbp.activations import Activation
from manualbp.arrays import real_number
from manualbp.check.failure import ALLOW_READ, Cause, Unusable, our_bug
from manualbp.check.options import DEFAULT_TIMEOUT, SEARCH, SEARCH_IN_A_CLASS, Options
from manualbp.check.report.cells import in_running_cells
from manualbp.check.report.report import HINTS, RESULTS, Finding, Part, Report, with_hint
from manualbp.check.routes import report_on_file, report_on_function
from manualbp.check.source.files import MAX_BYTES
from manualbp.check.standard.judging.comparison import compare
from manualbp.check.standard.judging.findings import report_on
from manualbp.check.standard.program import program_reading
from manualbp.check.standard.subjects import function_subject
from manualbp.mistakes.families.slopes import DERIVATIVE_FORMULA_ON_Z
from manualbp.verify.activation import check_activation
from manualbp.verify.pins import Pins
from manualbp.writing import write_result

__all__ = ["Report", "assert_correct", "check", "check_backward", "check_file", "check_program", "save_case"]


def check(
    function_or_path: Callable[..., Any] | Activation | str | os.PathLike[str],
    *,
    hidden: Any = None,
    output: Any = None,
    loss: str | None = None,
    sizes: Sequence[int] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    hint: str = "fix",
    run: bool = True,
    arguments: Sequence[str] = (),
    adapter: str | os.PathLike[str] | None = None,
    penalty: bool = True,
    learning: bool = True,
    short_search: bool = False,
) -> Report:
    """Compare a backprop with JAX, show the line that is wrong, and name the mistake.

    A path ("ex4.ipynb", or "file.py:function") is run in a child process, for at most `timeout` seconds. A function
    or a class is run in this one, without limits. `hidden`, `output`, `loss` and `sizes` pin what would be guessed.
    With `run`, a file is also run as a program, which is given `arguments`. With `learning`, that is run once more on
    its own weights, to see whether it learns. With `short_search`, a fix is looked for as briefly as in a class.
    """
    pins = Pins(hidden, output, loss, sizes)
    adapter = None if adapter is None else Path(adapter)
    search = SEARCH_IN_A_CLASS if short_search else SEARCH
    options = Options(pins, timeout, run, arguments, adapter, penalty, search=search, learning=learning)
    if hint not in HINTS:
        raise ValueError(f"hint is {hint!r}; expected one of {', '.join(HINTS)}.")
    if real_number(timeout, "timeout") <= 0:
        raise ValueError(f"timeout is {timeout}; expected a number of seconds above 0.")
    if isinstance(function_or_path, str | os.PathLike):
        return with_hint(check_file(*file_and_target(os.fspath(function_or_path)), options), hint)
    if isinstance(function_or_path, Activation):
        return with_hint(_on_activation(function_or_path), hint)
    if not callable(function_or_path):
        raise TypeError(f"Found a {type(function_or_path).__name__}; expected a function, a class or a path.")
    function, source = function_or_path, getattr(function_or_path, "__name__", "the function")
    report = _safely(lambda: report_on_function(function_subject(function), source, options), source)
    return with_hint(in_running_cells(report), hint)


def check_backward(forward: Callable[..., Any], backward: Callable[..., Any], *inputs: Any) -> Report:
    """Compare one layer's backward pass with JAX's derivative of its forward pass, on these inputs.

    `forward(*inputs)` returns `out` or `(out, cache)`. `backward(dout)` or `backward(dout, cache)` returns the gradient
    of each input, in order, or a bare array for one.
    """
    from manualbp.check.layers.given import report_on_pair

    if not inputs:
        raise TypeError("Found no inputs; expected those of forward, as in check_backward(forward, backward, x, w).")
    source = getattr(backward, "__qualname__", "the backward pass").rpartition("<locals>.")[2]
    return in_running_cells(_safely(lambda: report_on_pair(forward, backward, inputs, source), source))


def assert_correct(function_or_path: Callable[..., Any] | str | os.PathLike[str], **options: Any) -> None:
    """Raise AssertionError, with the report as its message, unless `check` with these options finds it correct."""
    options = {"learning": False, "short_search": True} | options  # nbgrader allows a cell 30 s
    if not (report := check(function_or_path, **options)):
        raise AssertionError(str(report))


def file_and_target(text: str) -> tuple[Path, str | None]:
    """Of "file.py:function", or of a path alone."""
    split = None if os.path.exists(text) else re.fullmatch(r"(.+):([\w.]+)", text)
    return (Path(split[1]), split[2]) if split else (Path(text), None)


def check_file(path: Path, target: str | None, options: Options) -> Report:
    def report() -> Report:
        if path.is_dir():
            raise Unusable("It is a folder. Name the file that holds the backprop, or use manualbp grade.")
        if not path.is_file():
            raise Unusable("There is no such file.")
        if not options.may_read(path):
            raise Unusable(f"It is a link to a file that is not among its own. {ALLOW_READ}")
        if path.suffix.lower() not in MAX_BYTES:
            raise Unusable("It is not a .py, .ipynb or .m file. Unpack an archive; for a program, use check --exec.")
        return report_on_file(path, target, options)

    return _safely(report, path.name)


def check_program(command: str, *, timeout: float, hint: str, penalty: bool, **pins: Any) -> Report:
    given = Pins(**pins)

    def report() -> Report:
        with program_reading(command, given, timeout, penalty=penalty) as reading:
            return report_on(compare(reading), "the program", shrink=True)

    return with_hint(_safely(report, "the program"), hint)


def save_case(report: Report, path: Path) -> bool:
    """Whether there was a failing case to save."""
    if report.case:
        write_result(path, report.case.to_json() + "\n", ".json")
    return bool(report.case)


def _on_activation(activation: Activation) -> Report:
    found = check_activation(activation)
    mistakes = (Finding.of(DERIVATIVE_FORMULA_ON_Z.id),) if found.verdict == "wrong" and found.right_for == "a" else ()
    results = dict.fromkeys(RESULTS, "absent") | {"gradient": found.verdict}
    parts = () if found.verdict == "unchecked" else (Part("derivative", found.verdict),)
    return Report(found.verdict, found.sentence, mistakes, results=results, source="the activation", parts=parts)


def _safely(report: Callable[[], Report], source: str) -> Report:
    try:
        return report()
    except Unusable as error:
        return Report.unchecked(error, source)
    except Exception as error:  # one odd file must not end the grading of a class
        return Report("unchecked", our_bug(error), source=source, cause=Cause.OUR_BUG)
