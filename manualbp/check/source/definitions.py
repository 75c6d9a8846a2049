"""Run a file's definitions and not its script: imports, functions, classes, and the constants that they use."""

import __future__

import ast
import builtins
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from types import CodeType, ModuleType
from typing import Any

from manualbp.check.failure import Unusable
from manualbp.check.source.files import Chunk

DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
PURE = {"len", "int", "float", "sum", "min", "max", "range", "zip", "list", "tuple", "dict", "partial"}
READS_OR_WRITES = ("load", "save", "genfromtxt", "fromfile", "tofile", "memmap")

Namespace = dict[str, Any]
Rewrite = Callable[[ast.stmt], ast.stmt]  # of a statement, before it is compiled


class Deferred:
    """Stands for something that is slow to import, missing or broken. Only using it loads it, or raises."""

    def __init__(self, load: Callable[[], Any]) -> None:
        self.__load = load

    def loaded(self) -> Any:
        return self.__load()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__load(), name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.__load()(*args, **kwargs)

    def __mro_entries__(self, bases: object) -> tuple[Any]:
        return (self.__load(),)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, self.__load())


@dataclass(frozen=True)
class Statement:
    node: ast.stmt
    code: CodeType | None  # None for script code
    binds: tuple[str, ...]
    problem: str = ""

    @cached_property
    def calls(self) -> list[tuple[str, str]]:
        """What running it would call: the first name of each, and the whole expression."""
        return [(_root(n.func), ast.unparse(n.func)) for n in _evaluated(self.node) if isinstance(n, ast.Call)]


@dataclass(frozen=True)
class Definitions:
    statements: list[Statement]
    is_local: Callable[[str], bool]  # whether a module is one of the user's own

    @classmethod
    def of(
        cls, chunks: Sequence[Chunk], is_local: Callable[[str], bool], rewrite: Rewrite, *, all_constants: bool
    ) -> "Definitions":
        """Without `all_constants`, one that no definition uses counts as script."""
        found: list[Statement] = []
        for chunk in (chunk for chunk in chunks if not chunk.writes):
            found += [_statement(node, chunk.label, rewrite) for node in _flattened(chunk.statements)]
            found += [Statement(ast.Pass(), None, (name,), chunk.problem) for name in chunk.lost]
        used = {name for s in found if s.code and _defines_code(s.node) for name in _names(s.code)}
        for i, s in reversed(list(enumerate(found))):
            if s.code and not isinstance(s.node, IMPORTS) and not _defines_code(s.node):
                if all_constants or used.intersection(s.binds):
                    used.update(_names(s.code))
                else:
                    found[i] = Statement(s.node, None, s.binds)
        return cls(found, is_local)

    def run(self, module: ModuleType, define: Callable[[Chunk], None] | None = None) -> None:
        """Each function and class goes to `define`, if that is given."""
        namespace = vars(module)
        for s in self.statements:
            if s.problem:
                namespace[s.binds[0]] = _failing(Unusable(s.problem))
            elif s.code and isinstance(s.node, IMPORTS):
                self._import(s, s.code, namespace)
            elif s.code and define and isinstance(s.node, DEFINITIONS):
                with suppress(Exception):
                    define(Chunk(s.code.co_filename, [s.node]))
            elif s.code and (isinstance(s.node, DEFINITIONS) or _is_pure(s, namespace)):
                try:
                    exec(s.code, namespace)
                except Exception as error:
                    _forget(s.binds, namespace)
                    if isinstance(s.node, DEFINITIONS):
                        namespace[s.node.name] = _failing(error)
            else:
                _forget(s.binds, namespace)

    def _import(self, s: Statement, code: CodeType, namespace: Namespace) -> None:
        def load() -> Any:
            exec(code, namespace)
            return namespace.get(s.binds[0])

        assert isinstance(s.node, IMPORTS)
        name = (s.node.module or "") if isinstance(s.node, ast.ImportFrom) else s.node.names[0].name
        top = name.partition(".")[0]
        quick = name in sys.modules or top in ("", "numpy", *sys.stdlib_module_names) or self.is_local(top)
        if quick or s.binds == ("*",):
            try:
                load()
                return
            except Unusable as error:
                namespace["__lost__"] = str(error)  # explains a NameError after a failed `import *`
            except Exception:
                pass
        if s.binds != ("*",):
            namespace[s.binds[0]] = Deferred(load)

    def script_names(self) -> set[str]:
        """Globals that are set somewhere in the file, whether that statement is run or not."""
        return {name for s in self.statements for name in s.binds}

    def script_reads(self) -> set[str]:
        nodes = (node for s in self.statements if s.code is None for node in ast.walk(s.node))
        return {getattr(node, "id", getattr(node, "attr", "")) for node in nodes}


def _failing(error: Exception) -> Deferred:
    def fail() -> Any:
        raise error

    return Deferred(fail)


def _forget(names: Sequence[str], namespace: Namespace) -> None:
    """The script would have changed these, so an earlier value is stale. `cost = cost(…)` spares the function."""
    for name in names:
        if not (callable(namespace.get(name)) or isinstance(namespace.get(name), ModuleType)):
            namespace.pop(name, None)


def _flattened(nodes: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """One import for each name, so that each fails alone, and what stands under `if __name__ == "__main__"`."""
    for node in nodes:
        if isinstance(node, IMPORTS):
            for alias in node.names if getattr(node, "module", "") != "__future__" else ():
                single = copy(node)
                single.names = [alias]
                yield single
        elif isinstance(node, ast.If) and "__main__" in ast.unparse(node.test):
            yield from _flattened(node.body)
        else:
            yield node


def _statement(node: ast.stmt, label: str, rewrite: Rewrite) -> Statement:
    binds: tuple[str, ...]
    if isinstance(node, IMPORTS):
        binds = (node.names[0].asname or node.names[0].name.partition(".")[0],)
    elif isinstance(node, DEFINITIONS):
        binds = (node.name,)
    else:
        stored = [n for n in _evaluated(node) if isinstance(getattr(n, "ctx", None), ast.Store)]
        binds = tuple(filter(None, map(_root, stored)))
    code = None
    if _is_definition(node):
        with suppress(SyntaxError):
            code = compile(ast.Module([rewrite(node)], []), label, "exec", __future__.annotations.compiler_flag)
    return Statement(node, code, binds)


def _is_definition(node: ast.stmt) -> bool:
    if isinstance(node, ast.Try | ast.If):  # as round an optional import
        inner = [*node.body, *node.orelse, *(s for handler in getattr(node, "handlers", ()) for s in handler.body)]
        return any(isinstance(s, IMPORTS + DEFINITIONS) for s in inner) and all(map(_is_definition, inner))
    return isinstance(node, (*DEFINITIONS, *IMPORTS, ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Pass))


def _defines_code(node: ast.stmt) -> bool:
    return any(isinstance(n, (*DEFINITIONS, *IMPORTS, ast.Lambda)) for n in ast.walk(node))


def _is_pure(statement: Statement, namespace: Namespace) -> bool:
    """Whether it calls nothing but NumPy's arithmetic and a few built-ins."""
    for root, expression in statement.calls:
        value = namespace.get(root, getattr(builtins, root, None))
        if isinstance(value, Deferred):
            return False
        home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None) or ""
        if not (root in PURE or home.partition(".")[0] in ("numpy", "math", "functools")):
            return False
        if any(word in expression for word in READS_OR_WRITES):
            return False
    return True


def _evaluated(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that running a statement reaches, which leaves out the bodies of functions."""
    yield node
    if not isinstance(node, (*DEFINITIONS, ast.Lambda)):
        for child in ast.iter_child_nodes(node):
            if not (isinstance(node, ast.comprehension) and child is node.target):
                yield from _evaluated(child)


def _root(node: ast.AST) -> str:
    """`a` in a.b[c].d()."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
