"""What a file's layers add to the report on its training."""

import ast
import re
from dataclasses import replace

from manualbp.check.failure import Cause, Unusable
from manualbp.check.layers.finding import Layer
from manualbp.check.layers.route import Layers, judged_layers, report_on_layers
from manualbp.check.options import Options
from manualbp.check.report.evidence import Evidence
from manualbp.check.report.report import Report
from manualbp.check.source.outline import Outline

TRAINS = r"(^|_)(train|fit)"
MAY_TRAIN = rf"{TRAINS}|(^|_)(learn|step|update|sgd|grad|back)"


def layers_of(contents: Outline, own: Report | None, target: str | None, options: Options) -> Layers:
    """`own` is from watching the file's script.

    A training that was judged speaks for its layers, whose conventions it knows. It does not speak for an engine, which
    has to be right in any graph.
    """
    is_watched = own is not None and own.verdict != "unchecked"
    has_no_step = own is not None and own.cause == Cause.NOT_FOUND
    is_stuck = own is not None and own.cause in (Cause.TIMED_OUT, Cause.DIED, Cause.OUR_BUG)
    if is_stuck or (is_watched and "__mul__" not in contents.definitions):
        return {}
    try:
        return judged_layers(contents.path, target, options, runs=has_no_step, only_engines=is_watched)
    except Unusable as error:
        if error.cause == Cause.OUR_BUG:
            raise
        return {}  # the file cannot be loaded, and the other routes say why


def is_all(layers: Layers, contents: Outline) -> bool:
    """Whether they leave nothing for which a script could be guessed. A single one may be a whole network."""
    known = {name for layer in layers for name in (layer.name, layer.owner, layer.forward)}
    has_engine = any(layer.is_operation for layer in layers)
    for statement in (each for chunk in contents.chunks for each in chunk.statements):
        pattern = TRAINS if has_engine or getattr(statement, "name", None) in known else MAY_TRAIN
        names = {node.name for node in ast.walk(statement) if isinstance(node, ast.FunctionDef)}
        if any(re.search(pattern, name.lower()) for name in names - {layer.backward for layer in layers}):
            return False
    missed = [layer for layer, each in layers.items() if each.verdict == "unchecked" and each.is_our_miss]
    return len(_judged(layers)) > 1 and all(layer.takes_gradient for layer in missed)


def with_layers(found: Evidence, layers: Layers, *, is_open: bool) -> Report:
    """`found` is from the other routes. If it `is_open`, right layers do not make up for its want of a verdict."""
    report, judged = found.report, _judged(layers)
    if not judged:
        is_better = layers and report.verdict == "unchecked" and report.cause == Cause.NOT_FOUND and not is_open
        return replace(report_on_layers(layers, report.source), cause=Cause.NOT_FOUND) if is_better else report
    alone = report_on_layers(layers, report.source)
    if report.verdict == "unchecked" and is_open and alone.verdict != "wrong":
        return report.with_warnings(["Each of its layers is right alone."] if alone else [])
    is_of_a_layer = len(judged) > 1 and any(found.entry in (each.forward, each.backward) for each in judged)
    if report.verdict == "unchecked" or is_of_a_layer:
        return alone
    wrong = [layer for layer, each in layers.items() if each.verdict == "wrong"]
    if any(layer.is_operation or layer.backward not in found.functions for layer in wrong):
        return alone
    if all(layer.is_operation for layer in layers):
        parts = [part for part in alone.parts if part.verdict != "unchecked"]
        return replace(report, parts=(*report.parts, *parts), watched=(*report.watched, *alone.watched))
    return report.with_warnings(f"{each.name} is wrong alone. To see why, check FILE:{each.name}." for each in wrong)


def _judged(layers: Layers) -> list[Layer]:
    return [layer for layer, each in layers.items() if each.verdict != "unchecked"]
