"""The parts that marks are given for, on the call route."""

from manualbp.check.report.report import OTHER_FAULTS, Part
from manualbp.check.standard.judging.comparison import Comparison, PartResult


def marks(comparison: Comparison) -> tuple[Part, ...]:
    """The cost and the layers are judged at λ = 0, so that a fault in the penalty costs one mark."""
    is_wrong = {part.name: part.plain == "wrong" for part in comparison.parts if part.name == "cost"}
    is_wrong |= _layers(comparison, comparison.gradient)
    if any(part.penalised is not None for part in comparison.parts):
        is_wrong["penalty"] = any(map(_has_wrong_penalty, comparison.parts))
    if comparison.habits or (comparison.wrong and not any(is_wrong.values())):
        is_wrong[OTHER_FAULTS] = True
    return tuple(Part(name, "wrong" if wrong else "correct") for name, wrong in is_wrong.items())


def _has_wrong_penalty(part: PartResult) -> bool:
    return part.penalised == "wrong" and (part.plain != "wrong" or part.diagnosis.penalty != ())


def _layers(comparison: Comparison, gradient: PartResult) -> dict[str, bool]:
    """Of the shallowest network that shows a fault, or else of the shallowest."""
    points = [each.plain for each in comparison.observations]
    failing = [point for point in points if gradient.plain == "wrong" and gradient.is_off(point)]
    ordinary = [each.plain for each in comparison.ordinary]
    depth = min(len(point.case.thetas) for point in [p for p in failing if p in ordinary] or failing or ordinary)
    columns = {"weights": slice(1, None)} | ({"biases": slice(1)} if comparison.reading.shape.biases else {})
    is_wrong = {f"layer {l + 1} {name}": False for l in range(depth) for name in columns}
    for point in (point for point in failing if len(point.case.thetas) == depth):
        for l, wrong in enumerate(point.wrong_entries("gradient")):
            for name, part in columns.items():
                is_wrong[f"layer {l + 1} {name}"] |= bool(wrong[:, part].any())
    return is_wrong
