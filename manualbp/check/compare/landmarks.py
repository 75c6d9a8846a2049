"""Lines for faults that only a course's promise makes faults, such as a sum for a mean. Watching finds nothing wrong
with those, but it knows where the cost, the gradient and their penalties are made."""

from collections.abc import Iterator
from dataclasses import dataclass

from manualbp.check.compare import steps
from manualbp.check.compare.comparison import penalties_in
from manualbp.check.compare.fault import frames, places
from manualbp.check.compare.losses import own_losses
from manualbp.check.compare.steps import Step
from manualbp.check.record.tape import Operand, Tape
from manualbp.check.report.place import Place
from manualbp.check.report.report import Report

ABOUT_THE_DIVISOR = {"not-averaged", "averaged-twice", "averaged-over-outputs", "divided-by-wrong-size"}


@dataclass(frozen=True)
class _Nodes:
    """Those that make the cost, or the gradient."""

    name: str
    data: list[int]
    penalty: list[int]
    heart: int | None  # the one to show, where no mistake says more


def landmarks(tape: Tape, report: Report) -> list[Place]:
    step = next((each for training in steps.trainings(tape) for each in training.steps if each.is_redrawn), None)
    return list(_places(step, report)) if step else []


def _places(step: Step, report: Report) -> Iterator[Place]:
    for term in (_gradient(step), _cost(step)):
        mistakes = {each.id for each in report.mistakes if each.where == term.name}
        is_wrong = report.results[term.name] == "wrong"
        if is_wrong and mistakes & ABOUT_THE_DIVISOR:
            divisions = [node for node in term.data if _divides_by_a_number(step, node)]
            end = max(divisions or term.data, default=None)
            yield from places(step.tape, end, f"The {term.name}'s sum over examples ends here.")
        if is_wrong:
            yield from places(step.tape, term.heart, f"The {term.name} is made here.")
        is_wrong_with_penalty = report.results[f"{term.name}_with_penalty"] == "wrong"
        if any(name.startswith("penalty") for name in mistakes) or (is_wrong_with_penalty and not is_wrong):
            if term.penalty:
                yield from places(step.tape, term.penalty[0], f"This is the {term.name}'s penalty.")
            else:
                end = max(term.data, default=None)
                yield from places(step.tape, end, f"The {term.name} ends here, with no penalty.")


def _gradient(step: Step) -> _Nodes:
    nodes = [node for node in sorted(step.passes - set(step.parameters)) if frames(step.tape, node)]
    penalty = [node for node in nodes if _scales_weights(step, node)]
    data = [node for node in nodes if node not in penalty]
    return _Nodes("gradient", data, penalty, max(data, default=None))


def _cost(step: Step) -> _Nodes:
    tape, losses = step.tape, own_losses(step, set())
    if not losses:
        return _Nodes("cost", [], [], None)
    forward = tape.ancestors({losses[0].node}, step.window.start) & step.live
    nodes = sorted(forward - step.passes)
    penalty = tape.descendants(penalties_in(step, forward), nodes)
    data = [node for node in nodes if node not in penalty | tape.ancestors(penalties_in(step, forward), nodes[0])]
    hearts = [node for node in data if tape.nodes[node].name in ("log", "log1p", "logaddexp", "power", "square")]
    return _Nodes("cost", data, sorted(penalty), min(hearts, default=None))


def _scales_weights(step: Step, index: int) -> bool:
    node = step.tape.nodes[index]
    if node.name != "multiply":
        return False
    either_way = (node.operands, node.operands[::-1])
    return any(_is_a_number(step, a) and set(b.nodes) & set(step.parameters) for a, b in either_way)


def _divides_by_a_number(step: Step, index: int) -> bool:
    node = step.tape.nodes[index]
    return node.name == "mean" or (node.name == "divide" and _is_a_number(step, node.operands[1]))


def _is_a_number(step: Step, operand: Operand) -> bool:
    return step.is_data(operand) and operand.size == 1
