"""From a tape to a Report."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from manualbp.activations import resolve
from manualbp.check.compare import steps
from manualbp.check.compare.blame.layers import layers
from manualbp.check.compare.cautions import cautions, frozen
from manualbp.check.compare.comparison import Comparison, compare
from manualbp.check.compare.fault import Fault, Obstacle, Values, frames, lost_trace, own_frames, places, variable
from manualbp.check.compare.groups import UNREAD, Group
from manualbp.check.compare.losses import ENTROPY, SQUARES
from manualbp.check.compare.questions.coverage import TOO_SHORT, unreached
from manualbp.check.compare.replay import Broken, Replay
from manualbp.check.compare.untrained import takes_one_step, why_no_training
from manualbp.check.compare.verdict import Verdict, verdict_on
from manualbp.check.failure import Cause
from manualbp.check.record.tape import Tape
from manualbp.check.report.advice import NO_TRAINING
from manualbp.check.report.place import Place, distinct, quoted
from manualbp.check.report.report import OTHER_FAULTS, RESULTS, Finding, Part, Report
from manualbp.verify.pins import Pins

PINNED = {"squared_error": SQUARES, "cross_entropy": ENTROPY}
MAX_OPEN = 3  # trainings. Where so many are misread, one more could look wrong by chance
SHOWN_NUMBERS, SHOWN_ARRAYS = 4, 8


@np.errstate(all="ignore")
def verdicts_on(tape: Tape, pins: Pins) -> list[Verdict]:
    """One for each training, up to the first that is wrong."""
    replay, verdicts = Replay(tape), list[Verdict]()
    for training in steps.trainings(tape):
        replay.release()
        try:
            verdicts.append(_pinned(verdict_on(training, replay, PINNED.get(pins.loss or "", "")), pins))
        except Broken as error:
            verdicts.append(Verdict(training, [lost_trace(error.node, str(error))]))
        left_open = [each for each in verdicts if each.obstacle not in (None, TOO_SHORT)]
        if verdicts[-1].word == "wrong" or len(left_open) == MAX_OPEN:
            break
    return verdicts


def report_on_tape(tape: Tape, source: str, pins: Pins) -> Report:
    return report_on_verdicts(tape, source, verdicts_on(tape, pins))


@np.errstate(all="ignore")
def report_on_verdicts(tape: Tape, source: str, verdicts: list[Verdict]) -> Report:
    judged = [each for each in verdicts if each.obstacle is not TOO_SHORT]
    if not judged:
        obstacle = None if verdicts else why_no_training(tape)
        if obstacle is None and (verdicts or takes_one_step(tape)):
            return replace(_unchecked(tape, source, TOO_SHORT), cause=Cause.NOT_FOUND)
        return _unchecked(tape, source, obstacle)
    worst = min(judged[::-1], key=lambda each: ["wrong", "unchecked", "correct"].index(each.word))
    if worst.obstacle:
        return _unchecked(tape, source, worst.obstacle)
    return _report(tape, source, worst, judged)


def _unchecked(tape: Tape, source: str, obstacle: Obstacle | None) -> Report:
    if obstacle is None:
        return Report("unchecked", NO_TRAINING, source=source, cause=Cause.NOT_FOUND)
    found = places(tape, obstacle.node, obstacle.reason)
    return Report("unchecked", obstacle.reason + quoted(found), source=source, places=tuple(found))


def _pinned(verdict: Verdict, pins: Pins) -> Verdict:
    if verdict.word != "correct" or (pins.hidden is None and pins.output is None):
        return verdict
    units = _units(verdict.steps[0])
    hidden = list(pins.hidden) if isinstance(pins.hidden, list | tuple) else [pins.hidden] * (len(units) - 1)
    wanted = [*((each, "hidden") for each in hidden), (pins.output, "output")]
    for (spec, role), unit in zip(wanted, units, strict=False):
        if spec is not None and (resolve(spec, role) != unit or len(wanted) != len(units)):
            reason = (
                f"Its step follows its own forward pass, but that was not seen to have the pinned {role} activation."
            )
            return replace(verdict, answers=[Obstacle(reason)])
    return verdict


def _units(step: Comparison) -> list[object]:
    """Each layer's activation, or None where it is not known."""
    standard = next((loss for loss in [step.loss, *step.replayed.losses.values()] if not loss.is_own), None)
    if standard is None:
        return [None]
    found = layers(step if standard is step.loss else compare(step.replayed, standard))
    depth = max(group.level for group in step.replayed.arrays)
    return [found[level].unit if level in found else None for level in range(1, max(depth, 1) + 1)]


def _network(verdict: Verdict) -> str:
    """In the words of the call route, where the network is one that has a name."""
    *hidden, output = (getattr(unit, "name", "") for unit in _units(verdict.steps[0]))
    if len(set(hidden)) != 1 or not (hidden[0] and output):
        return ""
    layers = "1 hidden layer" if len(hidden) == 1 else f"{len(hidden)} hidden layers"
    return f"{hidden[0]} hidden units, {output} output, {verdict.family or 'its own loss'}; {layers}"


def _report(tape: Tape, source: str, verdict: Verdict, judged: list[Verdict]) -> Report:
    faults, seen = verdict.faults, [each for each in judged if each.steps]
    still = [found for each in seen if each.word == "correct" for found in frozen(each.steps)]
    warned = [place for each in seen for place in (*cautions(each.training, each.steps, each.family), *each.choices)]
    warned += [place for place, _ in still]
    warnings = [f"{place}: {place.message}" for place in warned]
    if verdict.steps and verdict.own_loss is None:
        warnings.append(f"Its step follows no loss that it computes itself, so it was held to {_loss_name(verdict)}.")
    if not faults:
        warnings += unreached(tape, [step.replayed for each in seen for step in each.steps])
    untrained = [place for place, is_weights in still if is_weights and not faults][:1]
    return Report(
        verdict.word,
        _reason(faults),
        mistakes=tuple(Finding.of(fault.mistake, fault.where) for fault in faults if fault.mistake),
        warnings=tuple(dict.fromkeys(warnings)),
        results=_results(verdict),
        consistent=None if verdict.own_loss is None else not faults,
        source=source,
        network=_network(verdict) if verdict.steps else "",
        places=distinct([place for fault in faults for place in fault.places] + warned),
        parts=tuple(_parts(verdict)),
        watched=tuple((label, text) for label, text in _rows(tape, verdict, judged) if text),
        first_mistake=faults[0].mistake if faults else "",
        needs_a_person="It never trains one of its layers." + quoted(untrained) if untrained else "",
    )


def _results(verdict: Verdict) -> dict[str, str]:
    in_gradient = [fault for fault in verdict.faults if fault.where == "gradient"]
    results = dict.fromkeys(RESULTS, "absent")
    results["gradient"] = _word(any(not fault.in_penalty for fault in in_gradient))
    if _has_a_cost(verdict):
        results["cost"] = _word(any(fault.where == "cost" for fault in verdict.faults))
    if verdict.has_penalty:
        results["gradient_with_penalty"] = _word(bool(in_gradient))
    return results


def _has_a_cost(verdict: Verdict) -> bool:
    return verdict.own_loss is not None or any(fault.where == "cost" for fault in verdict.faults)


def _word(is_wrong: bool) -> str:
    return "wrong" if is_wrong else "correct"


def _reason(faults: list[Fault]) -> str:
    if not faults:
        return "Its step is the gradient of its loss, to rounding."
    levels = {group.level for group in faults[0].groups}
    if len(faults) > 1 or len(levels) > 1:  # below a fault in the backward pass, nothing can be compared
        return f"{faults[0].reason} More faults may follow this one."
    return faults[0].reason


def _loss_name(verdict: Verdict) -> str:
    return "binary cross-entropy" if verdict.steps[0].loss.key[0] == "binary" else verdict.family


def _parts(verdict: Verdict) -> Iterator[Part]:
    faults, wrong = verdict.faults, verdict.wrong_groups
    is_wrong = {"cost": any(fault.where == "cost" for fault in faults)} if _has_a_cost(verdict) else {}
    for group in _groups(verdict):
        is_wrong[group.part] = is_wrong.get(group.part, False) or group in wrong
    if verdict.has_penalty:
        is_wrong["penalty"] = any(fault.in_penalty for fault in faults)
    if faults and not any(is_wrong.values()):
        is_wrong[OTHER_FAULTS] = True
    return (Part(name, _word(each)) for name, each in is_wrong.items())


def _groups(verdict: Verdict) -> dict[Group, Comparison]:
    found = {group: each for each in verdict.steps[::-1] for group in each.replayed.arrays}
    return {group: found[group] for group in sorted(found) if group.reader != UNREAD.reader}


def _rows(tape: Tape, verdict: Verdict, judged: list[Verdict]) -> Iterator[tuple[str, str]]:
    if verdict.faults and verdict.faults[0].values:
        yield from value_rows(verdict.faults[0].values)
    if not verdict.steps:
        return
    labels, wrong = _labels(tape, verdict), verdict.wrong_groups
    yield "Right", _listed([label for group, label in labels.items() if group not in wrong])
    yield "Wrong", _listed([label for group, label in labels.items() if group in wrong])
    depth, shown = max((group.level for group in labels), default=0), wrong & labels.keys()
    if shown and depth > 1 and shown != labels.keys():
        first = max(shown, key=lambda group: group.height)
        yield "Layer", f"On the way back, the fault first shows in layer {first.level} of {depth}, at {labels[first]}."
    own = places(tape, verdict.own_loss, "")
    yield "Loss", f"its own {verdict.family or 'loss'}, at {own[0]}" if own else _loss_name(verdict)
    which = f"{len(verdict.steps)} step{'s' * (len(verdict.steps) > 1)}"
    if len(judged) > 1:
        which = f"{len(judged)} trainings, {_from(tape, judged)}"
        if verdict.faults:
            which += "; the fault is in the last"
    yield "Watched", f"{which}, at random weights. That says nothing of sizes or options that this run does not use."


def _labels(tape: Tape, verdict: Verdict) -> dict[Group, str]:
    """The name in the line that steps each array or, if that steps several, the one by which the program holds it."""
    names = {
        group: variable(own_frames(tape, each.replayed.arrays[group].updates[0], each.forward), "")
        for group, each in _groups(verdict).items()
    }
    counts = Counter(names.values())
    held = {
        group: tape.names[node]
        for each in verdict.steps
        for group, array in each.replayed.arrays.items()
        if (node := array.weights.nodes[0]) in tape.names
    }
    return {group: name if name and counts[name] == 1 else held.get(group, group.part) for group, name in names.items()}


def _listed(labels: list[str]) -> str:
    labels = list(dict.fromkeys(labels))
    if len(labels) > SHOWN_ARRAYS:
        labels[SHOWN_ARRAYS:] = [f"{len(labels) - SHOWN_ARRAYS} more"]
    return ", ".join(labels)


def _from(tape: Tape, judged: list[Verdict]) -> str:
    starts = [frames(tape, verdict.training.steps[-1].updates[0].node)[-1:] for verdict in judged]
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
