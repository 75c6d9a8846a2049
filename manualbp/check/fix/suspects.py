"""Where to edit, and how: the statements of the backward pass and the update, the likeliest first."""

import ast
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from manualbp.check.compare.comparison import Comparison, compare
from manualbp.check.compare.fault import NOT_THE_GRADIENT
from manualbp.check.compare.questions.evidence import is_single
from manualbp.check.compare.questions.objective import BROADCAST, DIFFERENT_TARGETS
from manualbp.check.compare.questions.own_loss import has_more_outputs, is_a_loss_of_the_pass
from manualbp.check.compare.questions.update import FROM_THE_START, UNSOUND
from manualbp.check.compare.replay import Broken
from manualbp.check.compare.verdict import Verdict
from manualbp.check.fix import moves
from manualbp.check.fix.edits import Source, Spot
from manualbp.check.fix.kinds import AIM, BACKWARD, FORWARD, NO_LOSS, PENALTY, RULE, SHAPES, SOFTMAX, UNUSED
from manualbp.check.fix.mentions import handed_names, read_names, stored_names
from manualbp.check.record.tape import Tape
from manualbp.check.report.place import Place
from manualbp.mistakes.families.handling import WRONG_UPDATE

Line = tuple[str, int]
SHOWN, NEAR, ON_THE_WAY, ELSEWHERE = 0.0, 0.4, 0.8, 2.0  # what is added to the cost of an edit there
NEIGHBOURS = 5
BY_ORDER = ("error-sent-back-without-slope", "hidden-derivative-missing")  # the slope may be applied too late
LOOKUPS = (ast.Name, ast.Attribute, ast.Subscript, ast.Constant)  # which leave nothing on the tape


@dataclass(frozen=True)
class Suspect:
    spot: Spot
    kinds: str
    cost: float
    steps_weights: bool = False  # by a call. Then to evaluate its edits spoils the run for other statements


def label_of(place: Place) -> str:
    return f"{place.file}, code cell {place.cell}" if place.cell else place.file


def spots(sources: dict[str, Source], lines: Iterable[Line]) -> dict[Spot, ast.stmt]:
    found = ((label, each) for label, line in lines if label in sources for each in sources[label].statements_on(line))
    return {(label, each.lineno, each.col_offset): each for label, each in found}


def lines_of(tape: Tape, nodes: Iterable[int], depth: int | None = None) -> list[Line]:
    """With those of the calls that led to them, or of so many."""
    sites = dict.fromkeys(tape.nodes[index].site for index in sorted(nodes))
    return list(dict.fromkeys((each.label, each.line) for site in sites for each in tape.sites[site][::-1][:depth]))


def step_to_mend(verdict: Verdict) -> Comparison:
    """Beside the loss that it should follow."""
    steps, key = (each.replayed for each in verdict.steps), verdict.faults[0].meant if verdict.faults else None
    found = next((compare(step, step.losses[key]) for step in steps if key in step.losses), verdict.steps[0])
    if (targets := found.loss.targets) and not found.agrees:  # those are only what the backward pass meets
        with suppress(Broken):
            own = (compare(found.replayed, loss) for loss in found.replayed.losses.values() if loss.is_own)
            return next((e for e in own if has_more_outputs(e, targets) and is_a_loss_of_the_pass(e)), found)
    return found


@dataclass(frozen=True, eq=False)
class Suspects:
    verdict: Verdict
    step: Comparison
    sources: dict[str, Source]

    @cached_property
    def shown(self) -> list[Line]:
        return [(label_of(place), place.line) for fault in self.verdict.faults for place in fault.places]

    @cached_property
    def backward(self) -> set[int]:
        return self.step.step.passes - self.step.network - set(self.step.step.parameters)

    @cached_property
    def _functions(self) -> set[str]:
        """That the backward pass calls."""
        tape = self.step.tape
        return {frame.function for site in {tape.nodes[i].site for i in self.backward} for frame in tape.sites[site]}

    @cached_property
    def updates(self) -> dict[Spot, ast.stmt]:
        return spots(self.sources, lines_of(self.step.tape, (each.node for each in self.step.step.updates), 1))

    @cached_property
    def updates_and_callers(self) -> dict[Spot, ast.stmt]:
        return spots(self.sources, lines_of(self.step.tape, (each.node for each in self.step.step.updates)))

    @property
    def keeps_state(self) -> bool:
        return all(fault.mistake != moves.NOT_RESET for fault in self.verdict.faults)

    @property
    def changes_the_loss(self) -> bool:
        """Whether the repair does. Then JAX's gradient of the loss as it stands is no guide."""
        return self.verdict.faults[0].reason == BROADCAST

    @property
    def has_several(self) -> bool:
        """Whether the numbers show slips in several lines, as when each bias is summed in the same wrong way."""
        wrong = self.step.departing
        return len(wrong) > 1 and all(group.is_bias for group in wrong)

    @property
    def is_of_scale(self) -> bool:
        """Whether every array that is wrong points along its gradient."""
        return bool(self.step.departing) and all(self.step.arrays[each].like.is_exact for each in self.step.departing)

    @property
    def is_of_length(self) -> bool:
        """Whether the step points the right way, and is only as long as its one output makes it."""
        return self.step.agrees and is_single(self.step)

    @property
    def may_be_misplaced(self) -> bool:
        """Whether the order of statements could be at fault."""
        fault = self.verdict.faults[0]
        return fault.reason == UNSOUND or not (self.step.agrees or fault.mistake not in ("", *BY_ORDER))

    def timing(self, step: Comparison) -> dict[str, list[Spot]]:
        """The statements that start a step and that update. They are where the calls part, as helpers serve both."""

        def calls(node: int) -> list[Spot]:
            return list(spots(self.sources, lines_of(step.tape, [node])))[::-1]

        start = min(step.forward & step.step.passes - set(step.step.parameters), default=step.step.updates[0].node)
        forward, updates = calls(start), [calls(each.node) for each in step.step.updates]
        shared = {spot for stack in updates for spot in stack if spot in forward}
        return {
            "starts": [spot for spot in forward if spot not in shared][:1] or forward[-1:],
            "updates": [
                *{spot for stack in updates for spot in [e for e in stack if e not in shared][:1] or stack[-1:]}
            ],
        }

    def _between(self, lines: list[Line]) -> list[Line]:
        """With the statements among them that leave nothing on the tape, such as `d[z < 0] = 0` and loops' headers."""
        found, ran = list(lines), set(lines_of(self.step.tape, self.step.network, 1))
        for (label, _, _), statement in spots(self.sources, lines).items():
            source = self.sources[label]
            for parent in source.enclosing(statement):
                own = [line for each, line in lines if each == label and parent in _around(source, line)]
                if isinstance(parent, ast.For | ast.If) and not any((label, n) in ran for n in _span(parent)):
                    found += [(label, line) for line in _span(parent)]
                elif isinstance(parent, ast.FunctionDef | ast.For | ast.While):
                    is_all = not any((label, n) in ran for n in _span(parent))
                    found += [(label, line) for line in range(parent.lineno if is_all else min(own), max(own) + 1)]
                    break
        return [line for line in dict.fromkeys(found) if line not in ran or line in lines]

    def statements(self) -> list[Suspect]:
        tape, fault = self.step.tape, self.verdict.faults[0]
        if fault.where == "cost":
            return [Suspect(spot, AIM, SHOWN) for spot in spots(self.sources, self._loss_lines())]
        if fault.reason == BROADCAST:
            return [Suspect(spot, SHAPES, SHOWN) for spot in spots(self.sources, self.shown[:1])]
        if fault.mistake == WRONG_UPDATE.id and self.step.agrees:  # of an array that is not among those compared
            beside = [
                (label, each.lineno)
                for (label, _, _), update in self.updates.items()
                for each in self._near(label, update)
            ]
            costs = dict.fromkeys(spots(self.sources, beside), NEAR) | dict.fromkeys(
                spots(self.sources, self.shown[:1]), SHOWN
            )
            return [Suspect(spot, BACKWARD, cost) for spot, cost in costs.items()]
        if fault.reason == FROM_THE_START:
            return [Suspect(spot, BACKWARD, SHOWN) for spot in spots(self.sources, self.shown[:1])]
        is_told = fault.mistake or fault.in_shapes or fault.in_penalty or fault.reason in (UNSOUND, NOT_THE_GRADIENT)
        if self.step.agrees and not is_told:
            return []  # such as a rate that turns negative, which dropping the rate would seem to mend
        own, of_forward = lines_of(tape, self.backward, 1), lines_of(tape, self.step.network)
        helpers = set(own) & set(lines_of(tape, self.step.network, 1))  # what serves the forward pass well is right
        errors = lines_of(tape, self.step.errors.nodes, 1) if self.step.errors else []  # which may make the outputs too
        spared = (helpers | (set(of_forward) - set(own))) - set(errors)
        lines = [line for line in lines_of(tape, self.backward) if line not in spared]
        lines = [line for line in self._between(lines) if line not in spared]
        every = spots(self.sources, [line for line in lines if line not in self._loss_lines()])
        every |= self._feeding(every, {*of_forward, *self._loss_lines()})
        if fault.reason == UNSOUND:
            costs = dict.fromkeys(spots(self.sources, self._rule_lines()), ON_THE_WAY)
            costs |= dict.fromkeys(spots(self.sources, self.shown[:1]), SHOWN)
            return [Suspect(spot, RULE, cost) for spot, cost in costs.items()]
        return [
            Suspect(spot, self._kinds, cost, spot in self.updates_and_callers and spot not in self.updates)
            for spot, cost in sorted(self._costs(every).items(), key=lambda each: each[1])
        ]

    def _rule_lines(self) -> list[Line]:
        tape, arrays = self.step.tape, self.step.replayed.arrays
        terms = (term for each in self.verdict.faults[0].groups & arrays.keys() for term in arrays[each].rule.above)
        return lines_of(tape, (tape.owner(int(term.ids[0])) for term in terms), 1)

    @property
    def _kinds(self) -> str:
        fault = self.verdict.faults[0]
        if fault.in_penalty or fault.in_shapes:
            return PENALTY if fault.in_penalty else SHAPES
        if fault.reason == DIFFERENT_TARGETS:
            return AIM
        return BACKWARD if self.verdict.own_loss is not None or fault.meant else NO_LOSS

    def _near(self, label: str, statement: ast.stmt) -> list[ast.stmt]:
        """In its block, without the forward pass, and the loop that holds it."""
        source, forward = self.sources[label], lines_of(self.step.tape, self.step.network)
        block, loop = source.block_of(statement), source.parents[statement]
        at = block.index(statement)
        near = [*block[max(at - NEIGHBOURS, 0) : at + NEIGHBOURS], *([loop] if isinstance(loop, ast.For) else [])]
        return [each for each in near if not any((label, line) in forward for line in _span(each))]

    def _feeding(self, backward: dict[Spot, ast.stmt], others: set[Line]) -> dict[Spot, ast.stmt]:
        """Statements that only the backward pass reads, and that owe nothing to the weights."""
        tape, window = self.step.tape, self.step.step.window
        made = {read for index in self.backward for read in tape.nodes[index].reads if read in window}
        found = spots(self.sources, lines_of(tape, tape.ancestors(made, window.start) - self.step.step.passes, 1))
        for (label, _, _), statement in backward.items():
            source = self.sources[label]
            block = [each for parent in islice(source.enclosing(statement), 2) for each in getattr(parent, "body", ())]
            earlier = (each for each in block if isinstance(each, ast.Assign) and isinstance(each.value, LOOKUPS))
            found |= spots(
                self.sources,
                [(label, each.lineno) for each in earlier if read_names(statement) & {*stored_names(each)}],
            )
        sites = {tape.nodes[index].site for index in self.step.step.passes}
        on_the_tape = {(each.label, each.start) for site in sites for each in tape.sites[site]}
        called = {name for statement in backward.values() for name in read_names(statement)}
        for label, source in self.sources.items():  # a helper that only compares, or hands back what it is given
            idle = (e for e in source.statements if isinstance(e, ast.FunctionDef) and e.name in called)
            found |= spots(
                self.sources, [(label, e.body[-1].lineno) for e in idle if (label, e.lineno) not in on_the_tape]
            )
        for label, source in self.sources.items():  # and one that is handed to a layer as its slope
            handing = (each for each in source.statements if self._functions & handed_names(each))
            found |= spots(self.sources, [(label, each.lineno) for each in handing])
        ran_forward = set(lines_of(tape, tape.ancestors(self.step.network, window.start)))
        return {spot: each for spot, each in found.items() if spot[:2] not in others | ran_forward}

    def _costs(self, every: dict[Spot, ast.stmt]) -> dict[Spot, float]:
        """Lowest where the first wrong value is born, then at what that reads, and highest where all is right."""
        tape, arrays = self.step.tape, self.step.replayed.arrays
        wrong = set(self.step.departing) or set(self.verdict.faults[0].groups)
        is_telling = wrong and wrong.isdisjoint(self.step.aligned)  # of two rates, either may be the wrong one
        right = [arrays[each] for each in self.step.arrays.keys() - wrong if is_telling and self.step.is_proved(each)]
        fed = {node for each in right if each.rule.input for node in tape.operand(each.rule.input.ids).nodes}
        innocent = self.backward & tape.ancestors(fed, since=self.step.step.window.start)  # a norm would tie them all
        innocent |= {node for each in right for term in each.rule.above for node in tape.operand(term.ids).nodes}
        cleared = set(lines_of(tape, innocent, 1)) - set(lines_of(tape, self.backward - innocent, 2))
        costs = dict.fromkeys(every, ON_THE_WAY) | dict.fromkeys(spots(self.sources, cleared), ELSEWHERE)
        shown = [spot for spot in spots(self.sources, self.shown[:3]) if spot in every]
        read = {name for spot in shown[:2] for name in read_names(every[spot])}
        for spot, statement in every.items():
            is_around = any(statement in self.sources[each[0]].enclosing(every[each]) for each in shown[:1])
            is_read = read.intersection(stored_names(statement)) or self._functions & handed_names(statement)
            if costs[spot] == ON_THE_WAY and (is_around or is_read):
                costs[spot] = NEAR
        return {spot: costs[spot] for spot in every} | {spot: SHOWN + number / 10 for number, spot in enumerate(shown)}

    def _loss_lines(self) -> list[Line]:
        step, tape = self.step.step, self.step.tape
        ends = {loss.node for loss in self.step.replayed.losses.values() if loss.is_own}
        own = (tape.ancestors(ends, step.window.start) & step.live) - step.passes
        passes = lines_of(tape, step.passes, 1)
        shown = self.shown if self.verdict.faults[0].where == "cost" else []
        return [line for line in [*shown, *lines_of(tape, own, 1)] if line not in passes]

    def forward(self) -> list[Suspect]:
        if self.verdict.faults[0].in_shapes:
            return []
        kinds = [UNUSED] if self.step.agrees else [FORWARD] if self.step.aligned else [FORWARD, SOFTMAX]
        every = spots(self.sources, lines_of(self.step.tape, self.step.network, 1))
        return [Suspect(spot, each, SHOWN) for spot in every for each in kinds]


def all_spots(sources: dict[str, Source]) -> dict[Spot, ast.stmt]:
    return spots(sources, [(label, each.lineno) for label, source in sources.items() for each in source.statements])


def leading_to(sources: dict[str, Source], lines: list[Line], kinds: str, per_step: float) -> list[Suspect]:
    """The statements on these lines, those that assign what they read, and so on back."""
    every, found = all_spots(sources), dict.fromkeys(spots(sources, lines), SHOWN)
    for distance in range(1, 6):
        names = {name for spot in found for name in read_names(every[spot])}
        makers = (spot for spot, each in every.items() if names & set(stored_names(each)))
        found = dict.fromkeys(makers, min(distance * per_step, ELSEWHERE)) | found
    suspects = [Suspect(spot, kinds, found.get(spot, ELSEWHERE)) for spot in every]
    return sorted(suspects, key=lambda each: each.cost)


def _span(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or 0) + 1)


def _around(source: Source, line: int) -> list[ast.AST]:
    return [each for statement in source.statements_on(line) for each in source.enclosing(statement)]
