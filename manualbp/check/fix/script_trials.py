"""The child that tries edits of code with no script. Its program is the file's definitions and a guessed one."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from manualbp.check.child import wire
from manualbp.check.fix.runner import Runner
from manualbp.check.fix.trials import Trials, serve
from manualbp.check.record.tape import Tape
from manualbp.check.scripts.script import Script, recorded, run_untraced


@dataclass(eq=False)
class ScriptTrials(Trials):
    _script: Script | None = None

    def use_script(self, script: str) -> None:
        """It is from the child that guessed it."""
        self._script = wire.unpacked(script)
        self.program.caller = partial(run_untraced, script=self._script)

    def _tape(self, max_work_untrained: float, seed: int) -> Tape:
        results, untraced = [], self.program.caller

        def watch(namespace: dict[str, Any]) -> None:
            assert self._script
            results.append(recorded(namespace, self._script, seed))

        self.program.caller = watch
        Runner.of(self.program).run({})
        self.program.caller = untraced
        return next((each for each in results if isinstance(each, Tape)), Tape())


if __name__ == "__main__":
    serve(ScriptTrials)
