"""A Python file or notebook as a namespace, with the modules beside it loaded in the same way: definitions only."""

import ast
import re
import sys
from collections.abc import Sequence
from functools import cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from manualbp.check.source.code import Code
from manualbp.check.source.definitions import Definitions
from manualbp.check.source.files import Chunk, read_chunks

LEVELS_UP = 2  # `from src.sigmoid import sigmoid` is written for a project's root, not for the file's own folder


class Siblings(MetaPathFinder, Loader):
    """Finds the user's own modules. Those beside the file come before installed ones, as they do for a script."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders = list(folders)
        self.is_local = cache(lambda name: self.find_spec(name, None) is not None)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        parent, _, last = name.rpartition(".")
        if parent and getattr(getattr(sys.modules.get(parent), "__spec__", None), "loader", None) is not self:
            return None
        for number, folder in enumerate(self.folders if path is None else map(Path, path)):
            file, package = folder / f"{last}.py", folder / last
            if not (file.is_file() or package.is_dir()):
                continue
            weak = path is None and (number > 0 or not (file.is_file() or (package / "__init__.py").is_file()))
            if weak and PathFinder.find_spec(name):
                return None
            spec = ModuleSpec(name, self, origin=str(file if file.is_file() else package / "__init__.py"))
            spec.submodule_search_locations = None if file.is_file() else [str(package)]
            return spec
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        path = Path(module.__spec__.origin or "")
        if path.is_file():
            module.__file__ = _in_scratch(path)
            Definitions.of(read_chunks(path), self.is_local, all_constants=True).run(module)


def load_python(path: Path, root: Path | None) -> Code:
    """`root` is the folder outside which nothing is imported. If it is the file itself, the file stands alone."""
    chunks = read_chunks(path)
    above = [path.parent, *path.parents[1 : LEVELS_UP + 1]]
    added = [folder / name for name in _added_to_path(chunks) for folder in above]
    siblings = Siblings([f for f in [above[0], *added, *above[1:]] if root is None or f.resolve().is_relative_to(root)])
    sys.meta_path.insert(sys.meta_path.index(PathFinder), siblings)
    package = sys.modules["__submission__"] = ModuleType("__submission__")  # for `from . import sigmoid`
    package.__path__, package.__spec__ = list(map(str, siblings.folders[:1])), ModuleSpec(package.__name__, siblings)
    definitions = Definitions.of(chunks, siblings.is_local, all_constants=False)

    def fresh() -> dict[str, object]:
        module = ModuleType("__submission__.__main__")
        module.__file__, module.__package__ = _in_scratch(path), package.__name__
        sys.modules[module.__name__] = module
        definitions.run(module)
        return vars(module)

    own = [
        s.binds[0] for s in definitions.statements if s.binds and not isinstance(s.node, ast.Import | ast.ImportFrom)
    ]
    return Code(fresh, own, definitions.script_names())


def _in_scratch(path: Path) -> str:
    """A `__file__` by which whatever the code writes beside itself is thrown away."""
    return str(Path.cwd() / path.name)


def _added_to_path(chunks: Sequence[Chunk]) -> list[str]:
    """The last name of each folder that the script puts on sys.path. The rest is often another machine's."""
    calls = [
        s for chunk in chunks for s in chunk.statements if isinstance(s, ast.Expr) and "sys.path" in ast.unparse(s)
    ]
    texts = [n.value for s in calls for n in ast.walk(s) if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    return [name for text in texts for name in re.findall(r"([\w -]+)[/\\]*$", text)]
