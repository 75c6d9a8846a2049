"""The child that tries edits of a course's function. Its program is the file's definitions, and then a few calls."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from manualbp.check.calls.arguments import Inputs
from manualbp.check.calls.forms import Form
from manualbp.check.calls.plans import Plan
from manualbp.check.child import wire
from manualbp.check.fix.edits import Edit, Spot
from manualbp.check.fix.trials import Trials, serve
from manualbp.check.source.code import Code
from manualbp.check.source.files import text_of
from manualbp.check.standard.outcomes import Outcome, outcome_of


@dataclass(eq=False)
class CallTrials(Trials):
    _outcomes: list[Outcome] = field(default_factory=list)  # of the last run

    def start_calls(self, texts: dict[str, str], calls: str) -> dict[str, Any]:
        """Returns the statements that the calls run, each with how often, and the texts that hold them."""
        self.start(texts)
        self.program.caller = partial(self._call, wire.unpacked(calls))
        self.runner.run({})
        counts = Counter[Spot]()
        self.runner.run({spot: partial(counts.update, [spot]) for spot in self.runner.statements})
        texts = {label: text_of(label) for label, _, _ in counts}
        return {"counts": list(counts.items()), "texts": texts, "outcomes": self._outcomes}

    def _call(self, calls: list[tuple[Plan, Form, Inputs]], namespace: dict[str, Any]) -> None:
        self._outcomes = []
        for call in calls:
            if not any(each.crash for each in self._outcomes):
                self._outcomes.append(outcome_of(Code(lambda: namespace, []), *call, twice=False))

    def outcomes(self, edits: list[Edit]) -> list[list[Outcome]]:
        found: list[list[Outcome]] = [[]] * len(edits)
        for number in self._in_turn(edits):
            self.runner.run({})
            found[number] = self._outcomes
        return found


if __name__ == "__main__":
    serve(CallTrials)
