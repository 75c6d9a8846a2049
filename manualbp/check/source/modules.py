"""Find the user's own modules, and load a Python file or notebook as a namespace of its definitions."""

import ast
import os
import re
import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from manualbp.check.source.code import Code
from manualbp.check.source.definitions import Definitions, Rewrite
from manualbp.check.source.files import Chunk, read_chunks

LEVELS_UP = 2  # `from src.sigmoid import sigmoid` is written for a project's root, not for the file's own folder
PACKAGE = "__submission__"  # the file's own folder, for `from . import sigmoid`
SUBMISSION = "submission"  # what an instructor's adapter imports

Execute = Callable[[ModuleType, Sequence[Chunk]], None]
SeenAs = Callable[[Path], Path]  # the `__file__` to give a module


class Siblings(MetaPathFinder, Loader):
    """Finds the user's own modules. Those beside the file come before installed ones, as they do for a script."""

    def __init__(
        self,
        path: Path,
        root: Path | None,
        chunks: Sequence[Chunk],
        execute: Execute,
        seen_as: SeenAs,
        read: Callable[[Path, str], list[Chunk]] = read_chunks,
    ):
        """`root` is the folder outside which nothing is imported. If it is the file itself, the file stands alone."""
        every = folders_near(path, chunks)
        self.folders = [folder for folder in every if root is None or folder.resolve().is_relative_to(root)]
        self.home, self.execute, self.seen_as, self.read = path.parent, execute, seen_as, read
        self.written = {Path(chunk.writes).stem: chunk for chunk in chunks if chunk.writes}  # by %%writefile
        self._installed = list(sys.path)
        self._follows_path = root is None
        self.is_local = cache(lambda name: self.find_spec(name, None) is not None)

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        package = sys.modules[PACKAGE] = ModuleType(PACKAGE)
        package.__path__, package.__spec__ = list(map(str, self.folders[:1])), ModuleSpec(PACKAGE, self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name in self.written:
            return ModuleSpec(name, self)
        parent, _, last = name.rpartition(".")
        if parent and getattr(getattr(sys.modules.get(parent), "__spec__", None), "loader", None) is not self:
            return None
        added = [Path(entry) for entry in sys.path if entry not in self._installed and self._follows_path]
        for number, folder in enumerate([*self.folders, *added] if path is None else map(Path, path)):
            files = [folder / last / "__init__.py", folder / f"{last}.py", folder / f"{last}.ipynb"]
            file = next((file for file in files if file.is_file()), None)
            if file is None and not (folder / last).is_dir():
                continue
            is_weak = path is None and (number > 0 or file not in files[:2])
            if is_weak and PathFinder.find_spec(name, self._installed):
                return None
            spec = ModuleSpec(name, self, origin=str(file) if file else None)
            spec.submodule_search_locations = None if file in files[1:] else [str(folder / last)]
            return spec
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        if cell := self.written.get(module.__name__):
            self.execute(module, [Chunk(cell.label, cell.statements, cell=cell.cell)])
        elif module.__spec__.origin:
            path = Path(module.__spec__.origin)
            module.__file__ = str(self.seen_as(path))
            self.execute(module, self.read(path, Path(os.path.relpath(path, self.home)).as_posix()))


def load_definitions(path: Path, root: Path | None, seen_as: SeenAs, rewrite: Rewrite) -> Code:
    """The file's definitions, and those of the modules beside it. None of their scripts is run."""
    chunks = read_chunks(path)
    siblings = _defining_siblings(path, root, chunks, seen_as, rewrite)
    definitions = Definitions.of(chunks, siblings.is_local, rewrite, all_constants=False)

    def fresh() -> dict[str, object]:
        module = ModuleType(f"{PACKAGE}.__main__")
        module.__file__, module.__package__ = str(seen_as(path)), PACKAGE
        sys.modules[module.__name__] = module
        definitions.run(module)
        return vars(module)

    own = [
        s.binds[0] for s in definitions.statements if s.binds and not isinstance(s.node, ast.Import | ast.ImportFrom)
    ]
    return Code(fresh, own, definitions.script_names(), definitions.script_reads())


def offer_submission(path: Path, root: Path | None, seen_as: SeenAs, rewrite: Rewrite) -> None:
    """Let `import submission` give the file's definitions, with all of its constants."""
    chunks = read_chunks(path)
    siblings = _defining_siblings(path, root, chunks, seen_as, rewrite)
    module = sys.modules[SUBMISSION] = ModuleType(SUBMISSION)
    module.__file__, module.__package__ = str(seen_as(path)), PACKAGE
    siblings.execute(module, chunks)


def _defining_siblings(
    path: Path, root: Path | None, chunks: Sequence[Chunk], seen_as: SeenAs, rewrite: Rewrite
) -> Siblings:
    def execute(module: ModuleType, its_chunks: Sequence[Chunk]) -> None:
        Definitions.of(its_chunks, siblings.is_local, rewrite, all_constants=True).run(module)

    siblings = Siblings(path, root, chunks, execute, seen_as)
    siblings.install()
    return siblings


def folders_near(path: Path, chunks: Sequence[Chunk]) -> list[Path]:
    """Where a file's own modules are looked for, in order."""
    above = [path.parent, *path.parents[1 : LEVELS_UP + 1]]
    added = [folder / name for name in _added_to_path(chunks) for folder in above]
    return [above[0], *added, *above[1:]]


def _added_to_path(chunks: Sequence[Chunk]) -> list[str]:
    """The last name of each folder that the script puts on sys.path. The rest is often another machine's."""
    calls = [
        s for chunk in chunks for s in chunk.statements if isinstance(s, ast.Expr) and "sys.path" in ast.unparse(s)
    ]
    texts = [n.value for s in calls for n in ast.walk(s) if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    return [name for text in texts for name in re.findall(r"([\w -]+)[/\\]*$", text)]
