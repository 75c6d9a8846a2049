"""Put a function of ours in the place of one of Python's, for everything in this process but our own function."""

import gc
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from typing import Any

Function = Callable[..., Any]

_thread = threading.local()


def is_direct() -> bool:
    return getattr(_thread, "direct", False)


@contextmanager
def directly(direct: bool = True) -> Iterator[None]:
    """In here, this thread reaches the real functions, or with False, ours again."""
    before, _thread.direct = is_direct(), direct
    try:
        yield
    finally:
        _thread.direct = before


def intercept(handlers: Mapping[Function, Function]) -> None:
    """From now on, `function(*args)` calls `handler(function, *args)`.

    Setting `builtins.open` would not do: NumPy, bz2 and others kept a reference of their own when they were imported.
    So each function is replaced wherever it is held.
    """
    # A static method, like a built-in function, takes no self when a class holds it.
    stand_ins = {id(function): staticmethod(_stand_in(function, handler)) for function, handler in handlers.items()}
    for holder in gc.get_referrers(*handlers):
        if type(holder) is dict:
            holder.update({k: stand_ins[id(v)] for k, v in holder.items() if id(v) in stand_ins and k != "__wrapped__"})
        elif type(holder) is staticmethod:
            staticmethod.__init__(holder, stand_ins[id(holder.__func__)])


def intercept_method(owner: type, name: str, handler: Function) -> None:
    setattr(owner, name, _stand_in(getattr(owner, name), handler))


def _stand_in(function: Function, handler: Function) -> Function:
    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if is_direct():
            return function(*args, **kwargs)
        with directly():
            return handler(function, *args, **kwargs)

    return call
