"""The child that tries edits of a layer. Its program is the file's definitions, and then the call that went wrong."""

import ast
import base64
import pickle
import random
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np

from manualbp.arrays import Array
from manualbp.check.fix.edits import Edit
from manualbp.check.fix.runner import Program
from manualbp.check.fix.trials import Trials, serve
from manualbp.check.layers.engines import caller_of
from manualbp.check.layers.readings import File
from manualbp.check.layers.trial import Trial
from manualbp.check.record.recorder import Recorder
from manualbp.check.source.definitions import IMPORTS, Definitions
from manualbp.check.source.files import Chunk


@dataclass(eq=False)
class LayerProgram(Program):
    call: Callable[[], Trial] | None = None
    trial: Trial | None = None  # of the last run, if that got to its end

    def run(self, chunks: Sequence[Chunk], execute: Callable[[ModuleType, Sequence[Chunk]], None]) -> list[Exception]:
        self.trial, crashes = None, super().run(chunks, execute)
        with suppress(Exception):
            self.trial = self.call() if self.call else None
        return crashes


@dataclass(eq=False)
class LayerTrials(Trials):
    program: LayerProgram

    def start_layer(self, texts: dict[str, str], call: str) -> None:
        """`call` is from the child that recorded the trial."""
        self.start(texts)
        self.runner.chunks = [replace(each, statements=_definitions(each)) for each in self.runner.chunks]
        layer, guess = pickle.loads(base64.b64decode(call))
        caller = caller_of(File(lambda: vars(sys.modules["__main__"]), _closed_recorder, "", {}), layer)
        self.program.call = lambda: caller.trial(guess, caller.file.namespace())

    def gradients(self, name: str, edits: list[Edit]) -> list[Array | None]:
        """What it returns or keeps under this name, with each edit."""
        found = []
        for edit in edits:
            with self._edited(edit):
                self.runner.run({})
            trial = self.program.trial
            arrays = [*trial.returned, *trial.stepped, *trial.kept] if trial else []
            found.append(next((each.values for each in arrays if each.name == name), None))
        return found


def _definitions(chunk: Chunk) -> list[ast.stmt]:
    """Without its script, and without imports that no definition uses, such as a library for plots."""
    found = Definitions.of([chunk], lambda _: False, lambda statement: statement, all_constants=False)
    nodes = [node for s in found.statements if s.code for node in ast.walk(s.node)]
    used = {"*", *(node.id for node in nodes if isinstance(node, ast.Name))}
    return [s.node for s in found.statements if s.code and (not isinstance(s.node, IMPORTS) or s.binds[0] in used)]


def _closed_recorder() -> Recorder:
    np.random.seed(0)  # noqa: NPY002, as in the trial that was recorded
    random.seed(0)
    recorder = Recorder(steers=False)
    recorder.open = False
    return recorder


if __name__ == "__main__":
    serve(lambda program: LayerTrials(LayerProgram(program.path, program.root, program.guard)))
