"""The child that tries edits of a layer. Its program is the file's definitions, and then the call that went wrong."""

import random
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from manualbp.arrays import Array
from manualbp.check.child import wire
from manualbp.check.fix.edits import Edit
from manualbp.check.fix.trials import Trials, serve
from manualbp.check.layers.engines import caller_of
from manualbp.check.layers.finding import Layer
from manualbp.check.layers.readings import File
from manualbp.check.layers.trial import Trial
from manualbp.check.record.recorder import Recorder


@dataclass(eq=False)
class LayerTrials(Trials):
    _trial: Trial | None = None  # of the last run, if that got to its end

    def use_call(self, call: str) -> None:
        """It is from the child that recorded the trial."""
        self.program.caller = partial(self._call, *wire.unpacked(call))

    def _call(self, layer: Layer, guess: Any, namespace: dict[str, Any]) -> None:
        self._trial = None
        with suppress(Exception):
            self._trial = caller_of(File(lambda: namespace, _closed_recorder, "", {}), layer).trial(guess, namespace)

    def gradients(self, name: str, edits: list[Edit]) -> list[Array | None]:
        """What it returns or keeps under this name, with each edit."""
        found: list[Array | None] = [None] * len(edits)
        for number in self._in_turn(edits):
            self.runner.run({})
            trial = self._trial
            arrays = [*trial.returned, *trial.stepped, *trial.kept] if trial else []
            found[number] = next((each.values for each in arrays if each.name == name), None)
        return found


def _closed_recorder() -> Recorder:
    np.random.seed(0)  # noqa: NPY002, as in the trial that was recorded
    random.seed(0)
    recorder = Recorder(steers=False)
    recorder.open = False
    return recorder


if __name__ == "__main__":
    serve(LayerTrials)
