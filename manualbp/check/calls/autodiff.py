"""Whether a call has a library differentiate for it. Computing on that library's arrays, by hand, does not count."""

import linecache
import sys
from collections.abc import Callable
from contextlib import nullcontext
from types import FrameType
from typing import Any

from manualbp.check.report.place import Place
from manualbp.check.source.code import is_users

# Each library's derivatives go through this module, whatever the user's code calls.
ENGINES = {
    "autograd.core": "autograd",
    "jax._src.interpreters.ad": "JAX",
    "tensorflow.python.eager.backprop": "TensorFlow",
    "torch.autograd": "PyTorch",
}


def autodiff_in(call: Callable[[], object]) -> Place | None:
    """The user's line at which the call first enters an engine. If none is loaded, the call is not made."""
    if ENGINES.keys().isdisjoint(sys.modules):
        return None
    found: list[Place] = []

    def on_event(frame: FrameType, event: str, _: Any) -> None:
        if event == "call" and not found and (library := ENGINES.get(frame.f_globals.get("__name__", ""))):
            found.extend(_users_line(frame, f"Its gradient comes from {library}'s autodiff, and is not by hand."))

    before = sys.getprofile()
    with sys.modules["jax"].disable_jit() if "jax" in sys.modules else nullcontext():  # compiled code shows nothing
        sys.setprofile(on_event)
        try:
            call()
        finally:
            sys.setprofile(before)
    return found[0] if found else None


def _users_line(frame: FrameType | None, message: str) -> list[Place]:
    while frame and not is_users(frame.f_code.co_filename):
        frame = frame.f_back
    if frame is None:
        return []
    label, line = frame.f_code.co_filename, frame.f_lineno
    return [Place.of(label, line, linecache.getline(label, line).strip(), message, frame.f_code.co_name)]
