"""Lines for faults that only a course's promise makes faults, such as a sum for a mean. Watching finds nothing wrong
with those, but it knows where the cost, the gradient and their penalties are made."""

from collections.abc import Iterator

from manualbp.check.report.place import Place
from manualbp.check.report.report import Report
from manualbp.check.watch import steps
from manualbp.check.watch.fault import frames, places
from manualbp.check.watch.losses import LOGARITHMS, own_losses
from manualbp.check.watch.steps import Step
from manualbp.check.watch.tape import Tape

ABOUT_THE_DIVISOR = {"not-averaged", "averaged-twice", "averaged-over-outputs", "divided-by-wrong-size"}


def landmarks(tape: Tape, report: Report) -> list[Place]:
    step = next((each for training in steps.trainings(tape) for each in training.steps if each.is_redrawn), None)
    return list(_places(step, report)) if step else []


def _places(step: Step, report: Report) -> Iterator[Place]:
    tape, parameters = step.tape, set(step.parameters)
    loss = next(iter(own_losses(step)), None)
    in_loss = sorted(tape.ancestors({loss.node}, step.window.start) & step.live - step.passes) if loss else []
    in_penalty = tape.descendants(set(loss.penalties if loss else ()), in_loss)
    backward = [node for node in sorted(step.passes - parameters) if frames(tape, node)]
    decay = [n for n in backward if tape.nodes[n].name == "multiply" and _scales_weights(step, n)]
    data_term = [node for node in backward if node not in decay]
    ids = {(each.id, each.where) for each in report.mistakes}
    for where, terms, penalty in (("gradient", data_term, decay), ("cost", in_loss, sorted(in_penalty))):
        if report.results[where] == "wrong":
            own = [node for node in terms if node not in in_penalty]
            scaled = [
                node for node in own if tape.nodes[node].name in ("divide", "mean") and _is_by_a_number(step, node)
            ]
            heads = [node for node in own if tape.nodes[node].name in (*LOGARITHMS, "power", "square")]
            if any((name, where) in ids for name in ABOUT_THE_DIVISOR):
                yield from places(tape, max(scaled or own, default=None), f"The {where}'s sum over examples ends here.")
            first = heads[:1] if where == "cost" else own[-1:]
            yield from places(tape, next(iter(first), None), f"The {where} is made here.")
        has_own = any(name.startswith("penalty") and part == where for name, part in ids)
        if has_own or (report.results[f"{where}_with_penalty"] == "wrong" and report.results[where] != "wrong"):
            if penalty:
                yield from places(tape, penalty[0], f"This is the {where}'s penalty.")
            else:
                yield from places(tape, max(terms, default=None), f"The {where} ends here, with no penalty.")


def _scales_weights(step: Step, index: int) -> bool:
    operands = step.tape.nodes[index].operands
    return any(
        step.is_data(a) and a.size == 1 and set(b.nodes) & set(step.parameters) for a, b in (operands, operands[::-1])
    )


def _is_by_a_number(step: Step, index: int) -> bool:
    node = step.tape.nodes[index]
    return node.name == "mean" or (step.is_data(node.operands[1]) and node.operands[1].size == 1)
