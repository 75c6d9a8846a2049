"""The child process: load a file's definitions, say which layers they hold, and record trials of each."""

import linecache
import random
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from manualbp.check.child import streams
from manualbp.check.child.guard import guard
from manualbp.check.failure import Unusable
from manualbp.check.layers.engines import caller_of
from manualbp.check.layers.finding import Layer, layers_in
from manualbp.check.layers.readings import File, Reading
from manualbp.check.layers.script import run_script
from manualbp.check.layers.trial import Trial
from manualbp.check.record import tape
from manualbp.check.record.pacing import Enough
from manualbp.check.record.plots import skip_plots_and_pauses
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.rewrite import install_hooks, rewritten
from manualbp.check.source.files import read_chunks
from manualbp.check.source.modules import load_definitions

SCRIPT = "its script's gradient"


@cache
def load(path: str, root: str | None, readable: str | None, runs: bool, **_: Any) -> dict[Layer, Iterator[Reading]]:
    """Each layer, with its readings. With `runs` the script is run too, for its own calls and its own gradient."""
    file = Path(path)
    guarded = guard(file, readable.split("\0") if readable else None, Path.cwd())
    skip_plots_and_pauses()

    def recorder() -> Recorder:
        new = Recorder(steers=False)
        new.open = False
        install_hooks(new, guarded.libraries.around)
        np.random.seed(0)  # noqa: NPY002, since the user's code draws from this one
        random.seed(0)
        return new

    def namespace() -> dict[str, Any]:
        recorder()
        return code.namespace()

    code, chunks = load_definitions(file, Path(root) if root else None, guarded.seen_as, rewritten), read_chunks(file)
    text = "".join(line for each in chunks for line in linecache.getlines(each.label))
    layers = layers_in(namespace(), code.own, text)
    calls, own = run_script(chunks, namespace(), recorder(), guarded.libraries.around) if runs else ({}, None)
    loaded = File(namespace, recorder, text, calls)
    found = {layer: caller_of(loaded, layer).readings() for layer in layers}
    return found | ({Layer(SCRIPT, ""): iter([[own]])} if own else {})


def _sendable(trial: Trial | str, scratch: Path) -> Any:
    return trial if isinstance(trial, str) else vars(trial) | {"tape": tape.saved_in(scratch, trial.tape)}


def _answer(scratch: Path, request: dict[str, Any]) -> Any:
    """The layers, or the next reading of one of them."""
    layers = load(**request["file"])
    if "layer" not in request:
        return list(layers)
    try:
        return [_sendable(trial, scratch) for trial in next(layers[Layer(**request["layer"])], [])]
    except Enough:
        raise Unusable("It does more arithmetic than a tape holds.") from None


if __name__ == "__main__":
    np.seterr(all="ignore")
    streams.serve(partial(_answer, Path.cwd()), keeps_printing=False)
