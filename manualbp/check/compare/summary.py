"""From a tape to a Report."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from manualbp.activations import resolve
from manualbp.check.compare import steps
from manualbp.check.compare.cautions import cautions, untrained_weights
from manualbp.check.compare.evidence import Fit
from manualbp.check.compare.fault import Fault, Values, frames, own_frames, places, variable
from manualbp.check.compare.faults import update_of
from manualbp.check.compare.groups import UNREAD, Group
from manualbp.check.compare.hearing import TOO_SHORT
from manualbp.check.compare.idle import MANY_STEPS, stepped_by_zeros
from manualbp.check.compare.layers import layers
from manualbp.check.compare.obstacles import Obstacle, lost_trace
from manualbp.check.compare.replay import Broken, Replay
from manualbp.check.compare.terms import Kind
from manualbp.check.compare.verdict import Ruling, rule_on
from manualbp.check.failure import Cause
from manualbp.check.record.tape import ESCAPE, LOST, Tape
from manualbp.check.report.place import Place, distinct, quoted
from manualbp.check.report.report import OTHER_FAULTS, RESULTS, Finding, Part, Report
from manualbp.verify.pins import Pins

KINDS = {"squared_error": Kind.SQUARES, "cross_entropy": Kind.ENTROPY}
NO_TRAINING = "It was run, and was not seen to train."
SHOWN_NUMBERS, SHOWN_ARRAYS = 4, 8


def report_on_tape(tape: Tape, source: str, pins: Pins) -> Report:
    replay, rulings = Replay(tape), list[Ruling]()
    for training in steps.trainings(tape):
        try:
            rulings.append(_pinned(rule_on(training, replay, KINDS.get(pins.loss or "")), pins))
        except Broken as error:
            rulings.append(Ruling(training, obstacle=lost_trace(error.node, str(error))))
        if rulings[-1].verdict == "wrong":
            break
    judged = [ruling for ruling in rulings if ruling.obstacle is not TOO_SHORT]
    if not judged and rulings:
        return replace(_unchecked(tape, source, TOO_SHORT), cause=Cause.NOT_FOUND)
    if not judged:
        return _unchecked(tape, source, _no_training(tape))
    worst = min(judged[::-1], key=lambda ruling: ["wrong", "unchecked", "correct"].index(ruling.verdict))
    if worst.obstacle:
        return _unchecked(tape, source, worst.obstacle)
    return _report(tape, source, worst, judged)


def _no_training(tape: Tape) -> Obstacle | None:
    """A loop that may be the training, in which the trace is lost or the steps are all zero."""
    counts = Counter(node.site for node in tape.nodes if node.name in (ESCAPE, LOST))
    for site, count in counts.most_common(1):
        if count >= MANY_STEPS:
            node = next(index for index, node in enumerate(tape.nodes) if node.site == site)
            return lost_trace(node, "its values go into code that cannot be followed")
    if (idle := stepped_by_zeros(tape)) is not None:
        return Obstacle("It never trains: this adds only zeros to the weights, step after step.", idle)
    return None


def _unchecked(tape: Tape, source: str, obstacle: Obstacle | None) -> Report:
    if obstacle is None:
        return Report("unchecked", NO_TRAINING, source=source, cause=Cause.NOT_FOUND)
    found = places(tape, obstacle.node, obstacle.reason)
    return Report("unchecked", obstacle.reason + quoted(found), source=source, places=tuple(found))


def _pinned(ruling: Ruling, pins: Pins) -> Ruling:
    if ruling.verdict != "correct" or (pins.hidden is None and pins.output is None):
        return ruling
    units = _units(ruling.fits[0])
    hidden = list(pins.hidden) if isinstance(pins.hidden, list | tuple) else [pins.hidden] * (len(units) - 1)
    wanted = [*((each, "hidden") for each in hidden), (pins.output, "output")]
    for (spec, role), unit in zip(wanted, units, strict=False):
        if spec is not None and (resolve(spec, role) != unit or len(wanted) != len(units)):
            reason = (
                f"Its step follows its own forward pass, but that was not seen to have the pinned {role} activation."
            )
            return replace(ruling, obstacle=Obstacle(reason))
    return ruling


def _units(fit: Fit) -> list[object]:
    """Each layer's activation, or None where it is not known."""
    standard = [loss for loss in fit.seen.losses.values() if not loss.is_own] if fit.loss.is_own else [fit.loss]
    if not standard:
        return [None]
    found = layers(replace(fit, loss=standard[0], forward=fit.seen.forward(standard[0])))
    depth = max(group.level for group in fit.seen.groups)
    return [found[level].unit if level in found else None for level in range(1, max(depth, 1) + 1)]


def _network(fit: Fit) -> str:
    """In the words of the call route, where the network is one that has a name."""
    *hidden, output = (getattr(unit, "name", "") for unit in _units(fit))
    if len(set(hidden)) != 1 or not (hidden[0] and output):
        return ""
    layers = "1 hidden layer" if len(hidden) == 1 else f"{len(hidden)} hidden layers"
    return f"{hidden[0]} hidden units, {output} output, {fit.loss.kind}; {layers}"


def _report(tape: Tape, source: str, ruling: Ruling, judged: list[Ruling]) -> Report:
    fit, faults = ruling.fits[0], ruling.faults
    warned = [place for each in judged if each.fits for place in cautions(each.training, each.fits)]
    warnings = [f"{place}: {place.message}" for place in warned]
    if ruling.own_loss is None:
        warnings.append(f"No loss of its own was seen, so it was held to {_loss_name(fit)}.")
    untrained = [] if faults else untrained_weights(ruling.fits)
    return Report(
        ruling.verdict,
        _reason(faults),
        mistakes=tuple(Finding.of(fault.mistake, fault.where) for fault in faults if fault.mistake),
        warnings=tuple(dict.fromkeys(warnings)),
        results=_results(ruling),
        consistent=None if ruling.own_loss is None else not faults,
        source=source,
        network=_network(fit),
        places=distinct([place for fault in faults for place in fault.places] + warned),
        parts=tuple(_parts(ruling)),
        watched=tuple((label, text) for label, text in _rows(tape, ruling, judged) if text),
        first_mistake=faults[0].mistake if faults else "",
        needs_a_person=untrained[0].message + quoted(untrained[:1]) if untrained else "",
    )


def _results(ruling: Ruling) -> dict[str, str]:
    in_gradient = [fault for fault in ruling.faults if fault.where == "gradient"]
    results = dict.fromkeys(RESULTS, "absent")
    results["gradient"] = _verdict(any(not fault.in_penalty for fault in in_gradient))
    if ruling.own_loss is not None:
        results["cost"] = _verdict(any(fault.where == "cost" for fault in ruling.faults))
    if ruling.has_penalty:
        results["gradient_with_penalty"] = _verdict(bool(in_gradient))
    return results


def _verdict(is_wrong: bool) -> str:
    return "wrong" if is_wrong else "correct"


def _reason(faults: list[Fault]) -> str:
    if not faults:
        return "Its step is the gradient of its loss, to rounding."
    levels = {group.level for group in faults[0].groups}
    if len(faults) > 1 or len(levels) > 1:  # below a fault in the backward pass, nothing can be compared
        return f"{faults[0].reason} More faults may follow this one."
    return faults[0].reason


def _loss_name(fit: Fit) -> str:
    return {"binary": "binary cross-entropy"}.get(str(fit.loss.key[0]), fit.loss.kind)


def _parts(ruling: Ruling) -> Iterator[Part]:
    faults, wrong = ruling.faults, ruling.wrong_groups
    is_wrong = {"cost": any(fault.where == "cost" for fault in faults)} if ruling.own_loss is not None else {}
    for group in _groups(ruling):
        is_wrong[group.part] = is_wrong.get(group.part, False) or group in wrong
    if ruling.has_penalty:
        is_wrong["penalty"] = any(fault.in_penalty for fault in faults)
    if faults and not any(is_wrong.values()):
        is_wrong[OTHER_FAULTS] = True
    return (Part(name, _verdict(each)) for name, each in is_wrong.items())


def _groups(ruling: Ruling) -> dict[Group, Fit]:
    found = {group: fit for fit in ruling.fits[::-1] for group in fit.seen.groups if group != UNREAD}
    return dict(sorted(found.items(), key=lambda item: item[0]))


def _rows(tape: Tape, ruling: Ruling, judged: list[Ruling]) -> Iterator[tuple[str, str]]:
    if ruling.faults and ruling.faults[0].values:
        yield from value_rows(ruling.faults[0].values)
    labels, wrong = _labels(tape, ruling), ruling.wrong_groups
    yield "Right", _listed([label for group, label in labels.items() if group not in wrong])
    yield "Wrong", _listed([label for group, label in labels.items() if group in wrong])
    own = places(tape, ruling.own_loss, "")
    yield "Loss", f"its own {ruling.fits[0].loss.kind}, at {own[0]}" if own else _loss_name(ruling.fits[0])
    which = f"{len(ruling.fits)} steps"
    if len(judged) > 1:
        which = f"{len(judged)} trainings, {_from(tape, judged)}"
        if ruling.faults:
            which += "; the fault is in the last"
    yield "Watched", f"{which}, at random weights. That says nothing of sizes or options that this run does not use."


def _labels(tape: Tape, ruling: Ruling) -> dict[Group, str]:
    """The user's own name for each array, unless one line steps several."""
    names = {
        group: variable(own_frames(tape, update_of(fit, group), fit.forward), "")
        for group, fit in _groups(ruling).items()
    }
    counts = Counter(names.values())
    return {group: name if name and counts[name] == 1 else group.part for group, name in names.items()}


def _listed(labels: list[str]) -> str:
    labels = list(dict.fromkeys(labels))
    if len(labels) > SHOWN_ARRAYS:
        labels[SHOWN_ARRAYS:] = [f"{len(labels) - SHOWN_ARRAYS} more"]
    return ", ".join(labels)


def _from(tape: Tape, judged: list[Ruling]) -> str:
    starts = [frames(tape, ruling.training.steps[-1].updates[0].node)[-1:] for ruling in judged]
    lines = list(dict.fromkeys(Place.of(f.label, f.line, "") for each in starts for f in each))
    short = [f"cell {place.cell}" if place.cell else f"line {place.line}" for place in lines]
    return f"from {', '.join(dict.fromkeys(short))}"


def value_rows(values: Values) -> Iterator[tuple[str, str]]:
    """The entries that differ most, in their own order."""
    with np.errstate(all="ignore"):
        shown = np.sort(np.argsort(-np.abs(values.theirs - values.true), kind="stable")[:SHOWN_NUMBERS])
    more = "  …" if values.theirs.size > SHOWN_NUMBERS else ""
    yield "Yours", "".join(f"{x + 0:>12.4g}" for x in values.theirs[shown]) + f"{more}  ({values.name})"
    yield "JAX's", "".join(f"{x + 0:>12.4g}" for x in values.true[shown]) + more
