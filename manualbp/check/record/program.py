"""The child process of watching: run a program as its author does, and hand back the tape."""

import ast
import gc
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import IO, Any

from manualbp.check.child import streams, wire
from manualbp.check.child.clock import BUSY, Clock
from manualbp.check.child.guard import Guard, guard
from manualbp.check.child.libraries import with_hook
from manualbp.check.record import tape
from manualbp.check.record.pacing import Enough
from manualbp.check.record.plots import skip_plots_and_pauses
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.rewrite import install_hooks, rewritten
from manualbp.check.record.shrinking import Shrinker, Shrinking
from manualbp.check.source.crashes import Crash, crash_of, users_frames
from manualbp.check.source.files import Chunk, read_chunks
from manualbp.check.source.modules import PACKAGE, Siblings, offer_submission

NEW_OBJECTS = 100_000  # from one search for garbage to the next. Nearly all are the tape's, and stay
INTERVAL = 0.1  # seconds from one look at the clock to the next


@dataclass(eq=False)
class Run:
    recorder: Recorder
    guard: Guard
    tape_file: IO[bytes]
    replies: IO[bytes]
    rewrite: Callable[[ast.stmt], ast.stmt]
    measured: Callable[[], object]
    crashes: list[Crash] = field(default_factory=list)
    in_training: list[Crash] = field(default_factory=list)  # those of them that broke off a training

    def execute(self, module: ModuleType, chunks: Sequence[Chunk]) -> None:
        for chunk in chunks:
            lines = chunk.shell_lines[:1]
            self.guard.warnings += [f"{chunk.label}, line {line} runs a command, which was skipped." for line in lines]
            if not chunk.writes:
                tree = ast.Module([self.rewrite(statement) for statement in chunk.statements], [])
                exec(compile(tree, chunk.label, "exec", dont_inherit=True), vars(module))

    def main(self, path: Path, chunks: Sequence[Chunk]) -> None:
        """A notebook goes on after a cell that fails, as its user would."""
        module = sys.modules["__main__"] = ModuleType("__main__")
        module.__file__, module.__package__ = str(self.guard.seen_as(path)), PACKAGE
        for chunk in chunks:
            if chunk.problem:
                self.crashes.append(Crash(chunk.problem))
            self.attempt(lambda chunk=chunk: self.execute(module, [chunk]))  # type: ignore[misc]

    def attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except (Exception, SystemExit) as error:
            if not (isinstance(error, SystemExit) and not error.code):
                self.crashes.append(crash_of(error, is_from_our_code=not isinstance(error, SystemExit | SyntaxError)))
                lines = {(code.co_filename, line) for code, line in users_frames(error)}
                self.in_training += self.crashes[-1:] if lines & self.recorder.pacer.exits else []

    def finish(self, ended_early: str = "") -> None:
        with self.recorder.lock:
            if ended_early == tape.TOO_LARGE or not self._save(self.recorder.tape):
                self._save(tape.Tape())
                ended_early = ended_early if ended_early == tape.TOO_LARGE else tape.FULL
            reply = {"crashes": self.crashes, "warnings": self.guard.warnings, "ended_early": ended_early}
            reply |= {"in_training": self.in_training, "shrinking": self.recorder.pacer.shrinking}
            reply |= {"seconds": time.process_time(), "measured": self.measured()}
            self.replies.write(wire.encode({"result": reply}))
            self.replies.flush()
            os._exit(0)

    def _save(self, recorded: tape.Tape) -> bool:
        """Whether it fitted within the limits on memory and on files."""
        try:
            self.tape_file.seek(0)
            tape.save(recorded, self.tape_file)
            self.tape_file.truncate()
        except (MemoryError, OSError):
            return False
        return True

    def keep_time(self, seconds: float, is_spent: Callable[[], bool]) -> None:
        clock, pause = Clock(seconds), threading.Event()
        while not (overrun := clock.overrun(time.process_time(), INTERVAL)) and not is_spent():
            pause.wait(INTERVAL)
        self.finish(overrun or BUSY)


def _rewriter(request: dict[str, Any]) -> Callable[[ast.stmt], ast.stmt]:
    if not request["shrinking"]:
        return rewritten if request["is_traced"] else with_hook
    shrinker = Shrinker(Shrinking(**request["shrinking"]))
    return lambda statement: shrinker.visit(rewritten(statement))


def watch(
    request: dict[str, Any],
    replies: IO[bytes],
    rewrite: Callable[[ast.stmt], ast.stmt],
    measured: Callable[[], object] = dict,
    is_spent: Callable[[], bool] = bool,
) -> None:
    """`measured` is asked at the end, for whatever else the reply is to hold. `is_spent` ends the run early."""
    path, scratch = Path(request["path"]), Path.cwd()
    root, adapter = (request[key] and Path(request[key]) for key in ("root", "adapter"))
    tape_file = (scratch / tape.TAPE_FILE).open("wb")
    readable = request["readable"] and request["readable"].split("\0")
    run = Run(Recorder(), guard(adapter or path, readable, scratch), tape_file, replies, rewrite, measured)
    run.recorder.pacer.may_shrink = request["may_shrink"]
    run.recorder.fills_gaps = request["fills_gaps"]
    gc.set_threshold(NEW_OBJECTS)
    skip_plots_and_pauses()
    install_hooks(run.recorder, run.guard.libraries.around)
    threading.Thread(target=run.keep_time, args=[request["seconds"], is_spent], daemon=True).start()
    sys.argv = [(adapter or path).name, *request["arguments"]]

    def start() -> None:
        if adapter:
            offer_submission(path, root, run.guard.seen_as, rewrite)
            run.main(adapter, read_chunks(adapter))
        else:
            chunks = read_chunks(path)
            Siblings(path, root, chunks, run.execute, run.guard.seen_as).install()
            run.main(path, chunks)

    try:
        run.attempt(start)
    except Enough:
        run.finish(tape.TOO_LARGE if run.recorder.pacer.is_too_large else tape.FULL)
    run.finish()


if __name__ == "__main__":
    requests, replies = streams.take_over(keeps_printing=False)
    asked = wire.decode(requests.readline())
    watch(asked, replies, _rewriter(asked))
