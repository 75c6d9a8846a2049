"""Run a program again and again in one process, untraced, with a hook before each statement, and one of them edited."""

import __future__

import ast
import builtins
import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, cast

import numpy as np

from manualbp.check.child.guard import Guard
from manualbp.check.child.libraries import HOOK, with_hook
from manualbp.check.fix.edits import Edit, Source, Spot, header
from manualbp.check.fix.mentions import variables_in
from manualbp.check.record.calls import SEEDING, seeded
from manualbp.check.record.shrinking import Shrinker
from manualbp.check.source.code import is_users
from manualbp.check.source.definitions import Definitions
from manualbp.check.source.files import EDITED, Chunk, read_chunks
from manualbp.check.source.modules import PACKAGE, SUBMISSION, Execute, Siblings

AT, EDIT = "__manualbp_at__", "__manualbp_edit__"
SLOW = 0.005  # seconds, from which on what a library has loaded is kept. That changes no result

Top = tuple[str, int, int]  # of a top-level statement: its label, its number in the chunk, and its line


class Stop(BaseException):
    """Ends one run."""


@dataclass(eq=False)
class Program:
    """The file's script; or, beside the file's definitions, an adapter's script or a call."""

    path: Path
    root: Path | None
    guard: Guard
    adapter: Path | None = None
    caller: Callable[[dict[str, Any]], None] | None = None  # is given the namespace of the definitions
    shrinker: Shrinker | None = None  # if it was watched at a smaller size
    cells_begun: int | None = None  # in the latest run of its own script
    _loaded: dict[object, Any] = field(default_factory=dict)
    _chunks: dict[tuple[Path, str, object], list[Chunk]] = field(default_factory=dict)
    _after_imports: dict[object, Any] = field(default_factory=dict)
    _definitions: dict[object, Definitions] = field(default_factory=dict)

    def run(self, chunks: Sequence[Chunk], execute: Execute) -> list[Exception]:
        """From the start, as if for the first time. A notebook goes on after a cell that fails."""
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002
        define, crashes = partial(self._define, execute), []
        with self._modules(chunks, define if self.adapter or self.caller else execute):
            if self.adapter:
                define(self._module(SUBMISSION, self.path), chunks)
                chunks = self._adapters_chunks
            module = self._module("__main__", self.adapter or self.path)
            if self.caller:
                define(module, chunks)
                self.caller(vars(module))
            for number, chunk in enumerate(() if self.caller else chunks, start=1):
                self.cells_begun = None if self.adapter else number
                try:
                    with suppress(SystemExit):
                        execute(module, [chunk])
                except Exception as error:
                    crashes.append(error)
        return crashes

    def at_its_size(self, statement: ast.stmt) -> ast.stmt:
        return cast(ast.stmt, self.shrinker.visit(statement)) if self.shrinker else statement

    @contextmanager
    def _modules(self, chunks: Sequence[Chunk], execute: Execute) -> Iterator[None]:
        """The user's own can be imported, and are forgotten afterwards."""
        search, known, importing = list(sys.path), set(sys.modules), builtins.__import__
        finders = [Siblings(self.path, self.root, chunks, execute, self._seen_as, self._read)]
        finders += [Siblings(self.adapter, None, [], execute, self._seen_as)] if self.adapter else []
        for finder in finders:
            finder.install()
        builtins.__import__ = partial(self._import, importing)
        try:
            yield
        finally:
            builtins.__import__ = importing
            sys.meta_path[:], sys.path[:] = [each for each in sys.meta_path if each not in finders], search
            for name in sys.modules.keys() - known:
                if getattr(vars(sys.modules[name]).get("__spec__"), "loader", None) in finders:
                    del sys.modules[name]

    def _import(self, importing: Callable[..., ModuleType], name: str, *args: Any, **kwargs: Any) -> ModuleType:
        """Importing scikit-learn draws random numbers, the first time. Every run must go on as that one did."""
        if not is_users(sys._getframe(1).f_code.co_filename):
            return importing(name, *args, **kwargs)
        key = name, repr(args[2:]), random.getstate()
        module = importing(name, *args, **kwargs)
        random.setstate(self._after_imports.setdefault(key, random.getstate()))
        return module

    def _module(self, name: str, path: Path) -> ModuleType:
        module = sys.modules[name] = ModuleType(name)
        module.__file__, module.__package__ = str(self._seen_as(path)), PACKAGE
        return module

    def _define(self, execute: Execute, module: ModuleType, chunks: Sequence[Chunk]) -> None:
        key = tuple((each.label, EDITED.get(each.label)) for each in chunks)
        if key not in self._definitions:
            is_local = Siblings(self.path, self.root, chunks, execute, self._seen_as).is_local
            self._definitions[key] = Definitions.of(chunks, is_local, with_hook, all_constants=True)
        self._definitions[key].run(module, lambda chunk: execute(module, [chunk]))

    def _read(self, path: Path, name: str) -> list[Chunk]:
        """A module is imported afresh in each run, and parsed once for as long as the texts stay."""
        key = path, name, frozenset(EDITED.items())
        if key not in self._chunks:
            self._chunks = {known: each for known, each in self._chunks.items() if known[2] == key[2]}
            self._chunks[key] = read_chunks(path, name)
        return self._chunks[key]

    @cached_property
    def _adapters_chunks(self) -> list[Chunk]:
        return read_chunks(self.adapter) if self.adapter else []

    @cached_property
    def _seen_as(self) -> Callable[[Path], Path]:
        return cache(self.guard.seen_as)

    def around(self, function: Any, call: Any = None) -> Any:
        """The guard's hook, and a memory for data: a file is read once, and a generator is always seeded."""
        name = getattr(function, "__name__", "")
        if call is None and name in SEEDING:
            return partial(seeded, function)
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
    """Only the top-level statements that hold edits are compiled again, and once for many edits."""

    program: Program
    chunks: list[Chunk]
    _codes: dict[Top, CodeType] = field(default_factory=dict)
    _trees: dict[Top, ast.stmt] = field(default_factory=dict)
    statements: dict[Spot, tuple[Top, ast.If]] = field(default_factory=dict)  # all that have been compiled, wrapped

    @classmethod
    def of(cls, program: Program) -> "Runner":
        return cls(program, read_chunks(program.path))

    def run(self, hooks: dict[Spot, Callable[[], None]], cells: int | None = None) -> list[Exception]:
        """Of a notebook, perhaps only so many `cells`."""
        vars(builtins).update({AT: hooks.get, HOOK: self.program.around})
        with suppress(Stop):
            return self.program.run(self.chunks[:cells], self._execute)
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
            for number, statement in enumerate(chunk.statements):
                top = chunk.label, number, statement.lineno
                if getattr(statement, "module", "") == "__future__":
                    continue
                if top not in self._trees:
                    self._trees[top] = self._hooked(top, self.program.at_its_size(with_hook(statement)))
                if top not in self._codes:
                    self._codes[top] = self._compiled(chunk.label, self._trees[top])
                exec(self._codes[top], vars(module))

    def _compiled(self, label: str, top: ast.stmt) -> CodeType:
        flags = __future__.annotations.compiler_flag
        return cast(CodeType, compile(ast.Module([top], []), label, "exec", flags, dont_inherit=True))

    def _hooked(self, top: Top, statement: ast.stmt) -> ast.stmt:
        """`if True: (AT(spot) or int)(); statement`."""
        for name in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(statement, name, None), list):
                setattr(statement, name, [self._hooked(top, each) for each in block])
        if not header(statement).lineno or isinstance(statement, ast.Global | ast.Nonlocal | ast.ImportFrom):
            return statement
        spot = (top[0], statement.lineno, statement.col_offset)
        hook = ast.BoolOp(
            ast.Or(),
            [ast.Call(ast.Name(AT, ast.Load()), [ast.Constant(cast(Any, spot))], []), ast.Name("int", ast.Load())],
        )
        wrapper = ast.If(ast.Constant(True), [ast.Expr(ast.Call(hook, [], []))], [])
        for node in ast.walk(wrapper):
            ast.copy_location(node, statement)
        wrapper.body.append(statement)
        self.statements[spot] = top, wrapper
        return wrapper

    def in_turn(self, edits: list[tuple[Spot, ast.stmt]]) -> Iterator[int]:
        """The number of each edit, while that is switched on."""
        alone = [n for n, (spot, new) in enumerate(edits) if self._needs_its_own_code(spot, new)]
        for numbers in [[n for n in range(len(edits)) if n not in alone], *([n] for n in alone)]:
            with ExitStack() as stack:
                for number in numbers:
                    stack.enter_context(self._edited(number, *edits[number]))
                for number in numbers:
                    self.switch_to(number)
                    yield number

    def switch_to(self, number: int | None) -> None:
        vars(builtins)[EDIT] = number

    def _needs_its_own_code(self, spot: Spot, new: ast.stmt) -> bool:
        """To assign another name makes that a local variable, and a loop's edits would each repeat its body."""
        old = self.statements[spot][1].body[-1]
        return header(old) is not old or not variables_in(new) <= variables_in(old)

    @contextmanager
    def _edited(self, number: int, spot: Spot, new: ast.stmt) -> Iterator[None]:
        """`if EDIT == number: new; else: old`. A loop or an `if` keeps its body."""
        top, wrapper = self.statements[spot]
        old, code = wrapper.body[-1], self._codes.pop(top, None)
        new = ast.increment_lineno(self.program.at_its_size(with_hook(new)), spot[1] - 1)
        vars(new).update({name: getattr(old, name) for name in ("body", "orelse") if hasattr(new, name)})
        test = ast.Compare(ast.Name(EDIT, ast.Load()), [ast.Eq()], [ast.Constant(number)])
        wrapper.body[-1] = ast.copy_location(
            ast.If(ast.fix_missing_locations(ast.copy_location(test, old)), [new], [old]), old
        )
        try:
            yield
        finally:
            wrapper.body[-1] = old
            self._codes.pop(top, None)
            self._codes |= {top: code} if code else {}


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
