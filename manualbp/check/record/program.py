"""The child process of watching: run a program as its author does, and hand back the tape."""

import ast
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
from manualbp.check.child.guard import Guard, guard
from manualbp.check.child.libraries import with_hook
from manualbp.check.record import tape
from manualbp.check.record.pacing import Enough
from manualbp.check.record.plots import skip_plots_and_pauses
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.rewrite import install_hooks, rewritten
from manualbp.check.source.crashes import Crash, crash_of
from manualbp.check.source.files import Chunk, read_chunks
from manualbp.check.source.modules import PACKAGE, Siblings, offer_submission

MAX_SECONDS_FOR_A_LOSS, MAX_IDLE_SECONDS = 12, 4  # since the last update: within the training's loop, and after it


@dataclass(eq=False)
class Run:
    recorder: Recorder
    guard: Guard
    tape_file: IO[bytes]
    replies: IO[bytes]
    rewrite: Callable[[ast.stmt], ast.stmt]
    crashes: list[Crash] = field(default_factory=list)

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

    def finish(self, ended_early: str = "") -> None:
        with self.recorder.lock:
            tape.save(self.recorder.tape, self.tape_file)
            self.tape_file.flush()
            reply = {"crashes": self.crashes, "warnings": self.guard.warnings, "ended_early": ended_early}
            self.replies.write(wire.encode({"result": reply}))
            self.replies.flush()
            os._exit(0)

    def keep_time(self, seconds: float) -> None:
        """What a program does after its training can take any time, and is not worth waiting for."""
        deadline, pause = time.monotonic() + seconds, threading.Event()
        while not pause.wait(0.1):
            pacer, now = self.recorder.pacer, time.monotonic()
            if now > deadline:
                self.finish("time")
            wait = MAX_SECONDS_FOR_A_LOSS if pacer.is_in_training() else MAX_IDLE_SECONDS
            if pacer.trainings and pacer.last_update and now > pacer.last_update[1] + wait:
                self.finish()


def watch(request: dict[str, Any], replies: IO[bytes]) -> None:
    path, scratch = Path(request["path"]), Path.cwd()
    root, adapter = (request[key] and Path(request[key]) for key in ("root", "adapter"))
    tape_file = (scratch / tape.TAPE_FILE).open("wb")
    rewrite = rewritten if request["is_traced"] else with_hook
    readable = request["readable"] and request["readable"].split("\0")
    run = Run(Recorder(), guard(adapter or path, readable, scratch), tape_file, replies, rewrite)
    skip_plots_and_pauses()
    install_hooks(run.recorder, run.guard.libraries.around)
    threading.Thread(target=run.keep_time, args=[request["seconds"]], daemon=True).start()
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
        run.finish("size")
    run.finish()


if __name__ == "__main__":
    requests, replies = streams.take_over(keeps_printing=False)
    watch(wire.decode(requests.readline()), replies)
