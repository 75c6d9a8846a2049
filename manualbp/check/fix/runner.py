"""Run a program again and again in one process, untraced, with a hook before each statement, and one of them edited."""

import __future__

import ast
import builtins
import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, cast

import numpy as np

from manualbp.check.child.guard import Guard
from manualbp.check.child.libraries import HOOK, with_hook
from manualbp.check.fix.edits import Edit, Source, Spot, header
from manualbp.check.source.files import Chunk, read_chunks
from manualbp.check.source.modules import PACKAGE, Siblings

AT = "__manualbp_at__"
SLOW = 0.005  # seconds, from which on what a library has loaded is kept. That changes no result


class Stop(BaseException):
    """Ends one run."""


@dataclass(eq=False)
class Program:
    path: Path
    root: Path | None
    guard: Guard
    _loaded: dict[object, Any] = field(default_factory=dict)

    def run(self, chunks: Sequence[Chunk], execute: Callable[[ModuleType, Sequence[Chunk]], None]) -> list[Exception]:
        """From the start, as if for the first time. A notebook goes on after a cell that fails."""
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002
        finders, search, crashes = list(sys.meta_path), list(sys.path), []
        siblings = Siblings(self.path, self.root, chunks, execute, self.guard.seen_as)
        siblings.install()
        module = sys.modules["__main__"] = ModuleType("__main__")
        module.__file__, module.__package__ = self._file, PACKAGE
        try:
            for chunk in chunks:
                try:
                    with suppress(SystemExit):
                        execute(module, [chunk])
                except Exception as error:
                    crashes.append(error)
        finally:
            sys.meta_path[:], sys.path[:] = (
                [each for each in sys.meta_path if each is not siblings or each in finders],
                search,
            )
            own = [
                name
                for name, each in sys.modules.items()
                if getattr(vars(each).get("__spec__"), "loader", None) is siblings
            ]
            for name in own:
                del sys.modules[name]
        return crashes

    @cached_property
    def _file(self) -> str:
        return str(self.guard.seen_as(self.path))

    def around(self, function: Any, call: Any = None) -> Any:
        """The guard's hook, and a memory for data: a file is read once, and a generator is always seeded."""
        name = getattr(function, "__name__", "")
        if call is None and name in ("default_rng", "RandomState", "Random", "seed"):
            return lambda *args, **kwargs: (
                function(*args, **kwargs) if any(a is not None for a in (*args, *kwargs)) else function(0)
            )
        if function is print:
            return lambda *args, **kwargs: None
        guarded = self.guard.libraries.around(function, call)
        loads = guarded is not (call or function) and any(word in name for word in ("load", "read", "fetch", "genfrom"))
        return partial(self._load, function, guarded) if loads else guarded

    def _load(self, function: Any, guarded: Any, /, *args: Any, **kwargs: Any) -> Any:
        key = (function, repr(args), repr(kwargs))
        if key in self._loaded:
            return deepcopy(self._loaded[key])
        started = time.process_time()
        result = guarded(*args, **kwargs)
        if time.process_time() - started > SLOW and type(result).__module__.partition(".")[0] != "manualbp":
            with suppress(TypeError):  # it holds an open file
                self._loaded[key] = deepcopy(result)
        return result


@dataclass(eq=False)
class Runner:
    """Only the top-level statement that holds an edit is compiled again."""

    program: Program
    chunks: list[Chunk]
    _codes: dict[tuple[str, int], CodeType] = field(default_factory=dict)
    _trees: dict[str, list[ast.stmt]] = field(default_factory=dict)
    _statements: dict[Spot, tuple[int, ast.stmt]] = field(default_factory=dict)  # with its top-level one's number

    @classmethod
    def of(cls, program: Program) -> "Runner":
        return cls(program, read_chunks(program.path))

    def run(self, hooks: dict[Spot, Callable[[], None]]) -> list[Exception]:
        vars(builtins).update({AT: hooks.get, HOOK: self.program.around})
        with suppress(Stop):
            return self.program.run(self.chunks, self._execute)
        return []

    @contextmanager
    def without_hooks(self) -> Iterator[None]:
        """An edit that is evaluated may call the user's functions."""
        hook, vars(builtins)[AT] = vars(builtins)[AT], {}.get
        try:
            yield
        finally:
            vars(builtins)[AT] = hook

    def _execute(self, module: ModuleType, chunks: Sequence[Chunk]) -> None:
        for chunk in (each for each in chunks if not each.writes):
            if chunk.label not in self._trees:
                own = [each for each in chunk.statements if getattr(each, "module", "") != "__future__"]
                self._trees[chunk.label] = [self._hooked(chunk.label, i, with_hook(s)) for i, s in enumerate(own)]
            for number, top in enumerate(self._trees[chunk.label]):
                if (chunk.label, number) not in self._codes:
                    self._codes[chunk.label, number] = self._compiled(chunk.label, top)
                exec(self._codes[chunk.label, number], vars(module))

    def _compiled(self, label: str, top: ast.stmt) -> CodeType:
        flags = __future__.annotations.compiler_flag
        return cast(CodeType, compile(ast.Module([top], []), label, "exec", flags, dont_inherit=True))

    def _hooked(self, label: str, number: int, statement: ast.stmt) -> ast.stmt:
        """`if True: (AT(spot) or int)(); statement`."""
        for name in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(statement, name, None), list):
                setattr(statement, name, [self._hooked(label, number, each) for each in block])
        if not header(statement).lineno or isinstance(statement, ast.Global | ast.Nonlocal | ast.ImportFrom):
            return statement
        spot = (label, statement.lineno, statement.col_offset)
        self._statements[spot] = number, statement
        hook = ast.BoolOp(
            ast.Or(),
            [ast.Call(ast.Name(AT, ast.Load()), [ast.Constant(cast(Any, spot))], []), ast.Name("int", ast.Load())],
        )
        wrapper = ast.If(ast.Constant(True), [ast.Expr(ast.Call(hook, [], []))], [])
        for node in ast.walk(wrapper):
            ast.copy_location(node, statement)
        wrapper.body.append(statement)
        return wrapper

    @contextmanager
    def edited(self, spot: Spot, new: ast.stmt) -> Iterator[None]:
        number, statement = self._statements[spot]
        kind, fields, code = type(statement), dict(vars(statement)), self._codes.pop((spot[0], number), None)
        blocks = {name: fields[name] for name in ("body", "orelse") if name in fields}
        statement.__class__ = type(new)
        vars(statement).update(vars(ast.increment_lineno(with_hook(new), spot[1] - 1)), **blocks)
        try:
            yield
        finally:
            statement.__class__ = kind
            vars(statement).update(fields)
            self._codes.pop((spot[0], number), None)
            self._codes |= {(spot[0], number): code} if code else {}


def statement_after(source: Source, statement: ast.stmt, edit: Edit) -> ast.stmt | None:
    """A loop or an `if` comes without its body. None if the edit is no Python."""
    start, end = source.span(statement)[0], source.span(header(statement))[1]
    text = source.text[start : edit.start] + edit.text + source.text[edit.end : end]
    if header(statement) is not statement:
        text = text.removeprefix("el") + ")" * (text.count("(") - text.count(")")) + ": pass"
    try:
        return ast.parse(text).body[0]
    except SyntaxError:
        return None
