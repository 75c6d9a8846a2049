"""Stand-ins for plotting. Real plots take seconds, need a window, and show nothing that a verdict rests on."""

import dis
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from manualbp.check.record.traced import plain

PACKAGES = {"matplotlib", "mpl_toolkits", "seaborn", "plotly", "ipywidgets", "graphviz", "turtle"}
MODULES = {"mlxtend.plotting", "pandas.plotting._matplotlib"}


class Anything:
    """Takes any call, attribute or index, and gives another of its kind."""

    def __getattr__(self, name: str) -> "Anything":
        if name.startswith("__"):
            raise AttributeError(name)
        return Anything()

    def __call__(self, *args: Any, **kwargs: Any) -> "Anything":
        return Anything()

    def __iter__(self) -> Iterator["Anything"]:
        """As many as the caller unpacks, as in `figure, (left, right) = plt.subplots(1, 2)`."""
        caller = sys._getframe(1)
        opcode, count = caller.f_code.co_code[caller.f_lasti : caller.f_lasti + 2]
        return iter([Anything() for _ in range(count if opcode == dis.opmap["UNPACK_SEQUENCE"] else 0)])

    def __mro_entries__(self, bases: object) -> tuple[type]:
        return (Anything,)

    def __init__(self, *args: Any, **kwargs: Any) -> None: ...
    def __setitem__(self, key: Any, value: Any) -> None: ...
    def __exit__(self, *error: object) -> None: ...

    def __len__(self) -> int:
        return 1

    __getitem__ = __enter__ = __add__ = __radd__ = __sub__ = __mul__ = __rmul__ = __truediv__ = __call__


class _Plotting(MetaPathFinder, Loader):
    set_aside: Mapping[str, ModuleType] = {}

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        is_plotting = name.partition(".")[0] in PACKAGES or name in MODULES or name == "pylab"
        return ModuleSpec(name, self, is_package=True) if is_plotting else None

    def exec_module(self, module: ModuleType) -> None:
        names = ["plot", "figure", "show", "title", "xlabel", "ylabel", "legend", "scatter", "imshow", "subplot"]
        vars(module).update(__getattr__=Anything().__getattr__, __all__=[*names, "grid", "imread"], __version__="99.0")
        vars(module).update({name: partial(self._for_real, name) for name in ("imread", "imsave")})
        if module.__name__ == "pylab":
            exec("from numpy import *\nfrom numpy.random import *\nfrom numpy.linalg import *", vars(module))
            module.__dict__["__all__"] += [name for name in vars(module) if not name.startswith("_")]

    def _for_real(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """A picture in a file is data. For the length of this call, Matplotlib's modules are the real ones."""
        kwargs = {key: value for key, value in kwargs.items() if not isinstance(value, Anything)}
        self._swap_modules()
        sys.meta_path.remove(self)
        try:
            is_needed = name == "imread" or find_spec("matplotlib")
            return (
                getattr(import_module("matplotlib.image"), name)(*plain(args), **plain(kwargs)) if is_needed else None
            )
        finally:
            sys.meta_path.insert(0, self)
            self._swap_modules()

    def _swap_modules(self) -> None:
        loaded = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in PACKAGES}
        sys.modules.update(self.set_aside)
        self.set_aside = loaded


def skip_plots_and_pauses() -> None:
    sys.meta_path.insert(0, _Plotting())
    time.sleep = lambda _: None
