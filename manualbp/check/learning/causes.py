"""Why a run does not learn. The tape raises a suspicion, and a run with the remedy decides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from manualbp.check.compare.cautions import EQUAL
from manualbp.check.compare.losses import SQUARES
from manualbp.check.compare.replay import SUMS, Replay
from manualbp.check.compare.start import Start, redrawn_layers
from manualbp.check.compare.steps import meeting
from manualbp.check.compare.verdict import Verdict
from manualbp.check.learning.gaps import gap
from manualbp.check.learning.places import assignment, joining, line_at, place_of, rate_setting, reordering
from manualbp.check.learning.runs import Program, Run
from manualbp.check.learning.taps import Tap
from manualbp.check.record.tape import CONSTANT, Operand, Tape
from manualbp.check.report.contents import Hindrance
from manualbp.check.report.place import Place

SMALLER, LARGER = (0.1, 1e-2, 1e-3, 1e-5), (10, 1e2, 1e3, 1e4, 1e5, 1e6)  # factors of the rate
LARGE_INPUTS = 3  # root mean square
WELL = 0.5  # of the constant's loss, and of an earlier remedy's
FAR = 40  # a z at which a bounded output is at its bound


@dataclass(frozen=True)
class Suspect:
    id: str
    evidence: str
    place: Place | None
    kind: str  # of remedy, for the list of what was tried
    remedy: str
    changes: Sequence[Tap]


@np.errstate(all="ignore")
def causes(program: Program, run: Run, verdict: Verdict) -> list[Hindrance]:
    """The likeliest first. The search ends at the first remedy that works well."""
    start = Start.of(verdict.training, verdict.steps[0])
    tape = start.fit.tape
    if run.gap and run.steps and run.birth and not run.birth[1]:  # a row that no recorded step came to
        return [gap(*run.gap, assignment(tape, run.gap[0]))]
    births = list(_overflow(tape, run))
    if births and run.has_learned:
        return births
    tried, seconds = dict[str, None](), program.options.timeout
    found, best = None, inf  # the share of the constant's loss that its remedy leaves
    for suspect in _suspects(program, run, start, verdict.family):
        trial = program.run(suspect.changes, to_the_end=True)
        works = trial.has_learned and not trial.birth and (trial.is_whole or trial.steps >= run.steps)
        if works and trial.end / trial.constant < WELL * best:
            found, best = _remedied(tape, suspect, run, trial), trial.end / trial.constant
        tried |= {suspect.kind: None} if suspect.changes[0].action in trial.used else {}
        if best < WELL or (seconds := seconds - trial.seconds) < 0:
            break
    if found:
        return [found, *births] if run.steps else [*births, found]
    if not run.fails:
        return []
    stuck = f"Its mean squared error ends at {run.end:.3g}, and a constant prediction has {run.constant:.3g}."
    stuck += f" These were tried, and did not help: {', '.join(tried)}." if tried else ""
    return births or [_linear(start, verdict, stuck) or Hindrance("no-cause-found", stuck, None)]


def _remedied(tape: Tape, suspect: Suspect, run: Run, trial: Run) -> Hindrance:
    before = "is not finite" if run.birth else f"ends at {run.end:.3g}"
    result = f"Its mean squared error {before}; with {suspect.remedy} it ends at {trial.end:.3g}."
    return Hindrance(suspect.id, f"{suspect.evidence} {result}", suspect.place or line_at(tape, *trial.table))


def _overflow(tape: Tape, run: Run) -> Iterator[Hindrance]:
    if run.birth:
        step, error, label, line = run.birth
        how = f", and begins with the {error} in this line" if error else ""
        message = f"A NaN or an infinity reaches its loss in step {step:,}{how}."
        yield Hindrance("overflow", message, line_at(tape, label, line))


def _suspects(program: Program, run: Run, start: Start, family: str) -> Iterator[Suspect]:
    tape, flat = start.fit.tape, start.flat_layer(with_output=family == SQUARES)
    yield from _targets_out_of_range(program, run, start)
    yield from _rows_mismatched(start)
    if (equal := start.equal_weights()) is not None:
        yield replace(_redrawn(start, start.weights, "equal-weights", EQUAL), place=place_of(tape, equal))
    elif flat:
        name = "dead-units" if flat.is_dead else "saturated"
        yield from _standardised(start, name, str(flat))
        evidence = f"{flat} The starting weights are the cause."
        largest = max(start.weights, key=lambda each: float(np.abs(start.replay.at(each)).mean()))
        yield from (_redrawn(start, weights, name, evidence) for weights in ([largest], start.weights))
    if not run.fails:  # it learns a little, so only a cause that can be seen is worth a word
        return
    yield from _other_rates(run, start)
    if not flat:
        yield from _standardised(start, "inputs-too-large", "")
    if not flat and equal is None:
        yield _redrawn(start, start.weights, "starting-weights", "The starting weights are the cause.")


def _other_rates(run: Run, start: Start) -> Iterator[Suspect]:
    """A loss that is not finite is never for want of speed, and no rate has acted before the second step."""
    tape, (place, rate) = start.fit.tape, rate_setting(start.fit)
    sums = [each.node for each in start.fit.step.updates if tape.nodes[each.node].name in SUMS]
    steps = {tape.nodes[n].site: (n, int(np.argmax([o.nodes[-1] for o in tape.nodes[n].operands]))) for n in sums}
    factors: Sequence[float] = SMALLER if run.steps else ()
    if not run.birth:
        moved = np.ptp(run.losses) / run.end
        larger = [factor for factor in LARGER if factor * moved > 0.1][:3]  # a lesser one would still get nowhere
        factors = [*larger, *SMALLER] if moved < 0.01 else [*SMALLER, *larger]
    for factor in factors if steps else ():
        size = "large" if factor < 1 else "small"
        remedy = f"a rate of {rate * factor:g}" if rate else f"the rate multiplied by {factor:g}"
        changes = list({Tap.at(tape, node, "scale", operand, factor) for node, operand in steps.values()})
        kind = "smaller rates" if factor < 1 else "larger rates"
        yield Suspect(f"rate-too-{size}", f"The rate is too {size}.", place, kind, remedy, changes)


def _redrawn(start: Start, weights: list[Operand], name: str, evidence: str) -> Suspect:
    tape = start.fit.tape
    made = sorted(each.nodes[0] for each in weights if tape.nodes[each.nodes[0]].name != CONSTANT)
    changes = list({Tap.at(tape, node, "redraw") for node in made}) or [Tap("redraw")]
    remedy = "small random starting values"
    return Suspect(name, evidence, place_of(tape, made[0]) if made else None, "other starting weights", remedy, changes)


def _standardised(start: Start, name: str, evidence: str) -> Iterator[Suspect]:
    """The child knows the table of inputs by its first example, and says in which line that is made."""
    operands = start.fit.tape.nodes[min(start.layers[0].products)].operands if start.layers else ()
    inputs = [each for each in operands if not any(each.nodes == weights.nodes for weights in start.weights)]
    if len(inputs) == 1 and len(inputs[0].shape) in (1, 2):
        x = np.atleast_2d(start.replay.at(inputs[0]))
        example = x[0] if inputs[0] is operands[0] or len(x) == 1 else x[:, 0]
        if np.sqrt(np.mean(x**2)) > LARGE_INPUTS:
            evidence = f"{evidence} The inputs are the cause: they reach {np.abs(x).max():,.0f}.".strip()
            changes = [Tap("standardise", numbers=example.tolist())]
            yield Suspect(name, evidence, None, "standardised inputs", "standardised inputs", changes)


def _targets_out_of_range(program: Program, run: Run, start: Start) -> Iterator[Suspect]:
    """What the output can reach is found by giving the last layer's z extreme values."""
    tape, node = start.fit.tape, start.fit.tape.nodes[program.meeting]
    if not start.layers or node.name != "subtract" or program.taps[0].action != "side":
        return
    last, reached = start.layers[-1], []
    for far in (FAR, -FAR, 2 * FAR, -2 * FAR):
        for spike in (0, 1):  # a softmax is at its bounds only if one z stands out
            z = {each: far / len(last.products) * np.ones(tape.nodes[each].size) for each in last.products}
            z[min(z)][0] += 4 * far * spike
            replay = Replay(tape, last.nodes, z)
            reached.append(np.concatenate([replay.value(each) for each in last.outputs]))
    low, high = np.min(reached), np.max(reached)
    (least, most), slack = run.targets, 0.1 * (high - low)
    is_bounded = np.allclose([low, high], [np.min(reached[:4]), np.max(reached[:4])], atol=1e-3)
    if is_bounded and most > least and (least < low - slack or most > high + slack):
        factor = (high - low) / (most - least)
        change = replace(program.taps[1], action="scale", numbers=(factor, low - factor * least))
        evidence = f"The targets run from {least:.3g} to {most:.3g}, and the output only from {low:.0f} to {high:.0f}."
        targets = node.operands[change.operand or 0].nodes[0]
        place = place_of(tape, min(last.products) if tape.nodes[targets].name == CONSTANT else targets)
        remedy = "the targets scaled to that range"
        yield Suspect("targets-out-of-range", evidence, place, "scaled targets", remedy, [change])


def _rows_mismatched(start: Start) -> Iterator[Suspect]:
    """An id tells which row of its table a number is from, however often it has been moved."""
    fit, tape, layers = start.fit, start.fit.tape, redrawn_layers(start.fit)
    if not (layers and fit.replayed.targets and (place := reordering(tape))):
        return
    inputs = [each for each in tape.nodes[min(layers[0].products)].operands if fit.step.is_data(each)]
    pair = meeting(tape.nodes[fit.replayed.targets.nodes[0]], fit.step.moving)
    if inputs and pair and _orders(tape, inputs[0]).isdisjoint(_orders(tape, pair[1])):
        evidence = "The inputs and the targets are reordered differently, so a row meets another's target."
        yield Suspect("rows-mismatched", evidence, place, "no shuffling", "nothing shuffled", [Tap("unshuffle")])


def _orders(tape: Tape, data: Operand) -> set[tuple[int, ...]]:
    """For each axis of its table, the indices that it reads, in their order."""
    table = max(data.nodes, key=lambda node: tape.nodes[node].size)
    entries = data.ids.ravel() - tape.starts[table]
    entries = entries[(entries >= 0) & (entries < tape.nodes[table].size)]
    return {tuple(dict.fromkeys(each.tolist())) for each in np.unravel_index(entries, tape.nodes[table].shape or 1)}


def _linear(start: Start, verdict: Verdict, stuck: str) -> Hindrance | None:
    hidden = [layer for fit in verdict.steps for layer in redrawn_layers(fit)[:-1]]
    if len(start.layers) < 2 or not all(np.allclose(layer.slopes(start.replay), 1) for layer in hidden):
        return None
    tape, (first, second) = start.fit.tape, (min(layer.products) for layer in start.layers[:2])
    weights = min(tape.nodes[second].reads)
    message = f"Nothing non-linear stands between its layers, so together they are one linear layer. {stuck}"
    return Hindrance("linear-model", message, joining(tape, first, second, weights))
