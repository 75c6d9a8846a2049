"""Carry out a plan: set its globals, make its object, and call its functions."""

import ctypes
import inspect
import threading
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from manualbp.check.calls.arguments import Values, from_forward
from manualbp.check.calls.plans import Call, Plan
from manualbp.check.calls.roles import Role

SLOWER = 20  # a call that takes so many times its limit by the clock is asleep


class Misfit(Exception):
    """What the code asks for, holds or gives back is not what this form has."""

    def __init__(self, reason: str, *, has_returned: bool = False) -> None:
        super().__init__(reason)
        self.has_returned = has_returned


class OutOfTime(BaseException):
    """`except Exception` does not catch it."""


@dataclass(eq=False)
class Executor:
    namespace: dict[str, Any]
    values: Values
    output_size: int  # by which the output is found among a forward pass's results
    options: Mapping[str, Any] = field(default_factory=dict)  # for every function that has a parameter of that name
    instance: Any = None

    @contextmanager
    def set_up(self, plan: Plan, *others: Plan) -> Iterator[None]:
        """With the globals of all these plans, and the object of the first."""
        given = {name: self.values.get(slot) for each in (plan, *others) for name, slot in each.globals.items()}
        before = {name: self.namespace[name] for name in given if name in self.namespace}
        self.namespace.update(given)
        try:
            self.instance = self.call(plan.constructor) if plan.constructor else None
            yield
        finally:
            for name in given:
                self.namespace.pop(name, None)
            self.namespace.update(before)

    def carry_out(self, plan: Plan) -> Any:
        if plan.forward:
            self.values |= from_forward(self.call(plan.forward), self.output_size)
        return self.call(plan.call)

    def call(self, call: Call) -> Any:
        function = getattr(self.instance, call.name, None) or self.namespace[call.name]
        signature, arguments = inspect.signature(function), {}
        for name, slot in call.slots.items():
            default = signature.parameters[name].default if name in signature.parameters else None
            if slot.role == Role.ACTIVATION:  # the same one forward and back, whatever their defaults
                self.values.setdefault(slot, default if isinstance(default, str) else "relu")
            if slot not in self.values:
                raise Misfit(f"There is no value for its parameter {name}.")
            is_listed = slot.role == Role.HIDDEN and isinstance(default, list | tuple)
            arguments[name] = [self.values[slot]] if is_listed else self.values[slot]
        arguments |= {name: value for name, value in self.options.items() if name in signature.parameters}
        starred = [arguments.pop(name) for name in list(arguments) if name.startswith("*")]
        bound = inspect.BoundArguments(signature, arguments)
        bound.apply_defaults()
        return function(*bound.args, *starred, **bound.kwargs)


@contextmanager
def guessing(seconds: float) -> Iterator[None]:
    """A guessed call's warnings mean nothing, and it may never return: after `seconds`, OutOfTime is raised in it.

    They are of processor time, so that a busy machine changes no verdict. A signal would not do on Windows.
    """
    thread, ended = ctypes.c_ulong(threading.get_ident()), threading.Event()
    deadline, last_deadline = time.process_time() + seconds, time.monotonic() + SLOWER * seconds

    def limit() -> None:
        while not ended.wait(0.1):
            if time.process_time() > deadline or time.monotonic() > last_deadline:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(OutOfTime))
                return

    limiter = threading.Thread(target=limit, daemon=True)
    limiter.start()
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            yield
    finally:
        ended.set()
        limiter.join()
