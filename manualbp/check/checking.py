"""From a function, a file or a program to a report."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from manualbp.arrays import real_number
from manualbp.check.call.judging import judge
from manualbp.check.call.observing import Crash, Reading
from manualbp.check.call.program import program_reading
from manualbp.check.call.reading import read
from manualbp.check.call.reporting import report_on
from manualbp.check.call.subjects import file_subject, function_subject
from manualbp.check.failure import Cause, Unusable
from manualbp.check.options import DEFAULT_TIMEOUT, Options
from manualbp.check.report.report import HINTS, Report, with_hint
from manualbp.check.source.files import MAX_BYTES
from manualbp.verify.pins import Pins
from manualbp.writing import write_result

__all__ = ["Report", "assert_correct", "check", "check_file", "check_program", "save_case"]


def check(
    function_or_path: Callable[..., Any] | str | os.PathLike[str],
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
) -> Report:
    """Compare a backprop with JAX, and name its mistakes.

    A path ("ex4.ipynb", or "file.py:function") is run in a child process, for at most `timeout` seconds. A function
    or a class is run in this one, without limits. `hidden`, `output`, `loss` and `sizes` pin what would be guessed.
    """
    pins = Pins(hidden, output, loss, sizes)
    options = Options(pins, timeout, run, arguments, None if adapter is None else Path(adapter), penalty)
    if hint not in HINTS:
        raise ValueError(f"hint is {hint!r}; expected one of {', '.join(HINTS)}.")
    if real_number(timeout, "timeout") <= 0:
        raise ValueError(f"timeout is {timeout}; expected a number of seconds above 0.")
    if isinstance(function_or_path, str | os.PathLike):
        text = os.fspath(function_or_path)
        split = None if os.path.exists(text) else re.fullmatch(r"(.+):([\w.]+)", text)
        return with_hint(check_file(Path(split[1] if split else text), split and split[2], options), hint)
    if not callable(function_or_path):
        raise TypeError(f"Found a {type(function_or_path).__name__}; expected a function, a class or a path.")

    @contextmanager
    def reading() -> Iterator[Reading]:
        yield read(function_subject(function_or_path), pins)

    return with_hint(_report(reading(), getattr(function_or_path, "__name__", "the function")), hint)


def assert_correct(function_or_path: Callable[..., Any] | str | os.PathLike[str], **options: Any) -> None:
    """Raise AssertionError, with the report as its message, unless `check` with these options finds it correct."""
    if not (report := check(function_or_path, **options)):
        raise AssertionError(str(report))


def check_file(path: Path, target: str | None, options: Options) -> Report:
    @contextmanager
    def reading() -> Iterator[Reading]:
        if path.is_dir():
            raise Unusable("It is a folder. Name the file that holds the backprop, or use manualbp grade.")
        if not path.is_file():
            raise Unusable("There is no such file.")
        if path.suffix.lower() not in MAX_BYTES:
            raise Unusable("It is not a .py, .ipynb or .m file. Unpack an archive; for a program, use check --exec.")
        with file_subject(path, target, options.timeout, options.root, options.cancelled) as subject:
            yield read(subject, options.pins)

    try:
        return _report(reading(), path.name, shrink=options.shrink)
    except Exception as error:  # one odd file must not end the grading of a class
        return Report("unchecked", f"The checker failed on it, with {type(error).__name__}: {error}", source=path.name)


def check_program(command: str, *, timeout: float, hint: str, penalty: bool, **pins: Any) -> Report:
    return with_hint(_report(program_reading(command, Pins(**pins), timeout), "the program"), hint)


def save_case(report: Report, path: Path) -> bool:
    """Whether there was a failing case to save."""
    if report.case:
        write_result(path, report.case.to_json() + "\n", ".json")
    return bool(report.case)


def _report(opened: AbstractContextManager[Reading], source: str, *, shrink: bool = True) -> Report:
    try:
        with opened as reading:
            return report_on(judge(reading), source, shrink=shrink)
    except (Unusable, Crash) as error:
        return Report("unchecked", str(error), source=source, cause=getattr(error, "cause", Cause.OTHER))
