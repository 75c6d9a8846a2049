"""The child process of a real run: the program with its own weights, untraced, and what its taps do."""

import builtins
import sys
import time
import traceback
from collections import deque
from copy import copy
from itertools import takewhile
from math import isfinite, sqrt
from typing import Any

import numpy as np

from manualbp.arrays import Array
from manualbp.check.child import streams, wire
from manualbp.check.child.libraries import with_hook
from manualbp.check.learning.taps import ASSIGNED, CHANCE, SEEDING, TAP, Tap, Tapper
from manualbp.check.record.pacing import Enough
from manualbp.check.record.program import watch
from manualbp.check.source.code import is_users

POINTS = 32  # of the curve
LAST_SHARE = 0.1  # of a run, that counts as its end
KEPT_ENTRIES, KEPT_MEETINGS = 200_000, 2000  # of outputs and targets, from its start and from its end
CLEARLY = 0.8  # of the best constant's loss


class Meter:
    """The mean squared error between outputs and targets, whichever loss the program descends."""

    def __init__(self, seconds: float, seconds_if_learned: float) -> None:
        self.seconds, self.next_look = seconds, seconds_if_learned
        self.started = 0.0  # when the first tap was reached
        self.steps = 0
        self.losses: list[float] = []
        self.first: list[tuple[Array, Array]] = []
        self.last: deque[tuple[Array, Array]] = deque()
        self.errors: list[tuple[str, str, int]] = []  # of floating point, since the outputs were last finite
        self.birth: tuple[int, str, str, int] | None = None  # the step, the kind of error, its label and line
        self.has_erred = False
        self.gap: tuple[str, list[int], int] | None = None

    def meet(self, outputs: Array, targets: Array) -> None:
        if not self.losses:
            self.last, self.gap = deque(maxlen=self._room(outputs)), _gap()
        with np.errstate(all="ignore"):
            difference = (outputs - targets).ravel()
            loss = float(difference @ difference) / max(difference.size, 1)
        self.require_finite(loss)
        self.errors.clear()
        self.losses.append(loss)
        self.last.append((outputs, targets))
        if len(self.first) < self._room(outputs):
            self.first.append((outputs, targets))

    def is_spent(self) -> bool:
        """Asked from another thread, so that what follows a training counts too."""
        spent = time.process_time() - self.started if self.started else 0
        if spent > self.next_look:
            self.next_look *= 1.5
            if self.first and (found := self.summary())["end"] < CLEARLY * found["constant"]:
                return True
        return spent > self.seconds

    def _room(self, outputs: Array) -> int:
        return min(KEPT_ENTRIES // max(outputs.size, 1) + 1, KEPT_MEETINGS)

    def require_finite(self, loss: float) -> None:
        if not isfinite(loss) and not self.birth:
            self.birth = (self.steps + 1, *_origin(self.errors))
        if self.birth:
            raise Enough

    def note_error(self, kind: str, _: int) -> None:
        frame = sys._getframe(1)
        while frame.f_back and not is_users(frame.f_code.co_filename):
            frame = frame.f_back
        self.errors = [*self.errors[-100:], (kind, frame.f_code.co_filename, frame.f_lineno)]
        self.has_erred |= bool(self.losses) and kind in ("invalid value", "divide by zero")

    @np.errstate(all="ignore")
    def summary(self) -> dict[str, Any]:
        found: dict[str, Any] = {"steps": self.steps, "birth": self.birth, "has_erred": self.has_erred, "gap": self.gap}
        if not self.first:
            return found
        count = int(LAST_SHARE * len(self.losses)) + 1
        (_, _, before), (_, constant, after) = _compared(self.first[:count]), _compared(list(self.last)[-count:])
        y, overall, _ = _compared([*self.first, *self.last])
        if constant < overall / 2:  # the examples are sorted, and its last ones are alike
            constant = overall
        parts = np.array_split(np.array(self.losses), min(POINTS, len(self.losses)))
        found |= {"losses": [part.mean() for part in parts], "end": np.mean(self.losses[-count:])}
        found |= {"constant": constant, "targets": (y.min(), y.max())}
        return found | {"sorts_better": bool(len(np.unique(y)) == 2 and after - max(before, 0) > 0.15)}


def _gap() -> tuple[str, list[int], int] | None:
    """Of the program's arrays that hold NaN, the one that was named last, in the outermost call."""
    found = None
    for frame, _ in traceback.walk_stack(sys._getframe()):
        for name, value in dict(frame.f_locals).items() if is_users(frame.f_code.co_filename) else ():
            if isinstance(value, np.ndarray) and value.dtype.kind == "f" and len(at := np.argwhere(np.isnan(value))):
                found = name, at[0].tolist(), len(at)
    return found


def _origin(errors: list[tuple[str, str, int]]) -> tuple[str, str, int]:
    """The first NaN is made of an infinity or a zero: from a division in its own line, or from the line before."""
    until_nan = [*takewhile(lambda error: error[0] != "invalid value", errors)]
    nan = next(iter(errors[len(until_nan) :]), ("", "", 0))
    earlier = [error for error in until_nan if error[1:] != nan[1:] or error[0] == "divide by zero"] or [nan]
    return next(error for error in earlier if error[1:] == earlier[-1][1:])


def _compared(meetings: list[tuple[Array, Array]]) -> tuple[Array, float, float]:
    """The targets, the loss of the best constant, and the correlation of outputs and targets."""
    alike = [pair for pair in meetings if pair[0].shape == pair[1].shape == meetings[0][0].shape] or meetings[:1]
    h, y = (np.stack(each) for each in zip(*(np.broadcast_arrays(*pair) for pair in alike), strict=True))
    is_table = y.ndim == 3 and min(y.shape[1:]) > 1  # each output has a constant of its own
    examples = (0, 1 + int(np.argmax(y.shape[1:]))) if is_table else None
    dh, dy = h - h.mean(examples, keepdims=True), y - y.mean(examples, keepdims=True)
    return y, float(np.mean(dy**2)), float(np.sum(dh * dy) / np.sqrt(np.sum(dh**2) * np.sum(dy**2) + 1e-300))


class Actions:
    def __init__(self, taps: list[Tap], meter: Meter) -> None:
        self.taps, self.meter = taps, meter
        self.used: set[str] = set()
        self.table = ("", 0)  # the label and line of the inputs, once they are standardised
        self.has_met = False
        self.sides: dict[float, Array] = {}
        self.random = np.random.default_rng(1)

    def tap(self, number: int, value: Any) -> Any:
        tap = self.taps[number]
        if sys._getframe(1).f_code.co_filename != tap.label:  # another file or cell has the same span
            return value
        self.used.add(tap.action)
        if tap.action in ("side", "step") and not self.meter.started:
            self.meter.started = time.process_time()
        return getattr(self, tap.action)(value, *tap.numbers)

    def chance(self, name: str, function: Any) -> Any:
        """Every run draws the same numbers, even one whose shuffles are undone."""

        def call(*args: Any, **kwargs: Any) -> Any:
            if name in SEEDING or not args:
                return function(0) if all(a is None for a in (*args, *kwargs.values())) else function(*args, **kwargs)
            self.used.add("unshuffle")
            function(copy(args[0]), *args[1:], **kwargs)
            return np.copy(args[0]) if np.ndim(args[0]) else np.arange(args[0])

        is_undone = any(tap.action == "unshuffle" for tap in self.taps) or name in SEEDING
        is_ours = "random" in f"{getattr(function, '__module__', '')} {type(getattr(function, '__self__', None))}"
        return call if is_undone and is_ours else function

    def side(self, value: Any, is_targets: float, is_signed: float) -> Any:
        self.sides[is_targets] = np.array(value, float) if is_signed else np.abs(np.array(value, float))
        if len(self.sides) == 2:
            self.has_met = True
            self.meter.meet(self.sides.pop(0), self.sides.pop(1))
        return value

    def picked(self, array_and_key: tuple[Array, Any]) -> None:
        """Of `p[labels] -= 1`, if that is all the examples that `p` holds."""
        outputs = np.array(array_and_key[0], float)
        targets = np.zeros_like(outputs)
        targets[array_and_key[1]] = 1
        if not (abs(outputs.sum() - targets.sum()) > 0.1 or outputs.min() < 0):
            self.side(outputs, 0, 1)
            self.side(targets, 1, 1)

    def step(self, value: Any) -> Any:
        self.meter.steps += self.has_met
        self.has_met = False
        return value

    def own_loss(self, value: Any) -> Any:
        self.meter.require_finite(float(np.sum(value)))
        return value

    def scale(self, value: Any, factor: float, shift: float = 0) -> Any:
        return value * factor + shift

    def assigned(self, value: Any) -> Any:
        """Standardises the first table that holds a given example. A constant column stays, for it may be the bias."""
        example = np.array(self.taps[0].numbers)
        if self.table[0] or not isinstance(value, np.ndarray) or value.ndim != 2 or value.dtype.kind not in "fiu":
            return value
        for axis, rows in enumerate((np.asarray(value), np.asarray(value).T)):
            if rows.shape[1] == len(example) and (rows == example).all(axis=1).any():
                self.used.add("standardise")
                self.table = sys._getframe(1).f_code.co_filename, sys._getframe(1).f_lineno
                spread = np.std(rows, 0)
                rows = np.where(spread > 0, (rows - np.mean(rows, 0)) / (spread + (spread == 0)), rows)
                return (rows.T if axis else rows).view(type(value))
        return value

    def redraw(self, value: Any) -> Any:
        if not np.ndim(value):
            return self.random.normal(0, 0.3)
        return (0 * value + self.random.normal(0, sqrt(2 / sum(value.shape)), value.shape)).astype(value.dtype)


if __name__ == "__main__":
    requests, replies = streams.take_over(keeps_printing=False)
    request = wire.decode(requests.readline())
    actions = Actions([Tap(**fields) for fields in request["taps"]], Meter(*request["budget"]))
    vars(builtins).update({TAP: actions.tap, CHANCE: actions.chance, ASSIGNED: actions.assigned})
    np.seterrcall(actions.meter.note_error)
    np.seterr(all="call")
    tapper = Tapper(actions.taps)
    watch(
        request,
        replies,
        lambda statement: tapper.visit(with_hook(statement)),
        lambda: actions.meter.summary() | {"used": sorted(actions.used), "table": actions.table},
        actions.meter.is_spent,
    )
