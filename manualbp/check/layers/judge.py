"""Look for JAX's adjoint of each input and parameter in what a backward pass returns or keeps."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import prod

import numpy as np

from manualbp.arrays import Array
from manualbp.check.compare.fault import Values, places
from manualbp.check.compare.replay import Broken, Replay
from manualbp.check.compare.tolerances import PLAINLY, ROUNDING, is_same, likeness
from manualbp.check.layers.blame import Truth, clamp, kink, lines, nodes_of, truth_of
from manualbp.check.layers.names import names_gradient_of, says_gradient
from manualbp.check.layers.trial import Seen, Trial, is_equal
from manualbp.check.report.place import Place, quoted

NOT_UNDERSTOOD = "What its backward pass is to be given could not be told."


@dataclass(frozen=True, eq=False)
class Mismatch:
    """What a fix has to mend."""

    trial: Trial
    found: Seen
    wanted: list[Array]  # any of which would be right in its place
    is_step: bool


@dataclass(frozen=True, eq=False)
class Judged:
    verdict: str
    reason: str = ""
    places: tuple[Place, ...] = ()
    values: Values | None = None
    mismatch: Mismatch | None = None
    arrays: Mapping[str, str] = field(default_factory=dict)  # a verdict for each input
    found_in: Mapping[str, str] = field(default_factory=dict)  # where each one's gradient stands, or ""
    notes: tuple[str, ...] = ()
    tried: str = ""
    calls: tuple[str, ...] = ()  # of the trial and its variations, as far as they run
    functions: frozenset[str] = frozenset()  # of the forward pass
    factor: float = 1.0  # that its parameters share or, if it is wrong by nothing else, that all its gradients do
    is_loss: bool = False
    is_our_miss: bool = True  # if it is unchecked
    fused: str = ""  # "softmax" if it leaves that slope to its loss, "loss" if it takes it on, "neither" if it could


@dataclass(frozen=True, eq=False)
class Claim:
    """What a caller would take for the gradient of an array."""

    of: Seen
    found: Seen
    is_step: bool = False

    def values(self, replay: Replay | None = None) -> Array:
        values = replay.at(replay.tape.operand(self.found.ids)) if replay else self.found.values
        return self.of.values - values if self.is_step and values.shape == self.of.values.shape else values


@np.errstate(all="ignore")
def judged(trial: Trial, found_in: Mapping[str, str] | None = None, *, is_exact: bool = False) -> Judged:
    """`found_in` is from an earlier trial of the same layer. Unless it `is_exact`, parameters may share a factor."""
    try:
        truth = truth_of(trial)
        result = _compared(trial, truth, found_in, is_exact)
        if result.verdict != "correct" and any(map(truth.replay.epsilons, range(len(trial.tape.nodes)))):
            without_epsilons = _compared(trial, truth_of(trial, has_epsilons=False), found_in, is_exact)
            result = without_epsilons if without_epsilons.verdict == "correct" else result
        if not is_exact and truth.logits is not None:
            is_fused = result.verdict != "correct" and _compared(trial, truth.from_logits(), None, False).verdict
            result = Judged("correct", fused="softmax") if is_fused == "correct" else replace(result, fused="neither")
    except Broken as error:
        found = tuple(places(trial.tape, error.node, ""))
        return Judged("unchecked", f"The trace was lost: {error}.{quoted(found)}", found, tried=trial.tried)
    functions = frozenset(frame.function for node in truth.forward for frame in truth.frames(node))
    return replace(
        result,
        tried=trial.tried,
        functions=functions,
        is_loss=trial.is_loss,
        fused="loss" if trial.is_fused else result.fused,
    )


def _compared(trial: Trial, truth: Truth, found_in: Mapping[str, str] | None, is_exact: bool) -> Judged:
    inputs = [
        each for each in trial.inputs if nodes_of(trial.tape, [each]) & truth.forward or each.name in (found_in or ())
    ]
    true = {each.name: truth.of(each) for each in inputs}
    largest = max((np.abs(each).max() for each in true.values()), default=0)
    if found_in and not largest:  # as on the flat side of a ReLU
        largest = 1.0
    if not ROUNDING**2 < largest < np.inf:
        return Judged("unchecked", "At these inputs the true gradient is zero, or is not finite.")
    places_ = {each.name: each for each in [*trial.kept, *trial.returned]}
    found_in = _found_in(trial, inputs, true, found_in or {})
    claims = [Claim(each, places_[found_in[each.name]]) for each in inputs if found_in.get(each.name) in places_]
    claims += [Claim(each, new, is_step=True) for each in inputs for new in trial.stepped if new.name == each.name]
    theirs = {claim: values for claim in claims if (values := _gradient(claim, trial, truth, is_exact)) is not None}
    factors = {claim: _factor(claim, theirs, true, trial, is_exact) for claim in theirs}
    misses = {
        claim: _miss(
            values / factors[claim], true[claim.of.name], ROUNDING * largest, claim.of if trial.has_ties else None
        )
        for claim, values in theirs.items()
    }
    wrong = [claim for claim, miss in misses.items() if miss > ROUNDING]
    arrays = {claim.of.name: "correct" for claim in theirs} | {claim.of.name: "wrong" for claim in wrong}
    shared = next((factor for claim, factor in factors.items() if factor != 1), 1.0)
    result = Judged("correct", arrays=arrays, found_in=found_in, factor=shared)

    if wrong:
        if not trial.has_ties and (node := kink(truth)) is not None:
            reason = "An input lies exactly on a kink or a tie, where several slopes are right. Try random inputs."
            return Judged("unchecked", reason + quoted(places(trial.tape, node, "")))
        if clamp(truth):
            return Judged("unchecked", "At these inputs it clips a value that is outside its function's domain.")
        if max(misses.values()) < PLAINLY:
            return Judged("unchecked", "It agrees with JAX to three digits but not to six. Remove any small constant.")
        if not trial.is_understood or (trial.guesses_seed and not any(_is_linear(claim, truth) for claim in theirs)):
            return Judged("unchecked", NOT_UNDERSTOOD)
        first = next(claim for claim in wrong if misses[claim] >= PLAINLY)
        alike = [likeness(values, true[c.of.name]) for c, values in theirs.items() if values.size == c.of.values.size]
        is_scaled = len(alike) == len(theirs) and all(a.is_exact and is_same(a.factor, alike[0].factor) for a in alike)
        wanted = true[first.of.name] * factors[first]
        reason, shown = _mismatch(first, theirs[first], wanted, trial)
        found = lines(trial, truth, first.found)
        return replace(
            result,
            verdict="wrong",
            reason=reason,
            places=found,
            values=shown,
            mismatch=Mismatch(trial, first.found, _mended(first, wanted, trial), first.is_step),
            factor=alike[0].factor if is_scaled else 1.0,
        )

    missing = [name for name in true if name not in arrays]
    spare = [each.name for each in trial.returned if each.name not in found_in.values() and says_gradient(each.name)]
    if unfound := [name for name in missing if name in trial.parameters or not arrays]:
        reason = f"No gradient of {unfound[0]} was found in what it returns or keeps."
        return Judged("unchecked", reason, arrays=arrays)
    if spare and not trial.is_loss and len(trial.returned) > len(trial.inputs):
        return Judged("unchecked", f"It returns {spare[0]}, which is the gradient of nothing that it was given.")
    if any(factor < 0 for claim, factor in factors.items() if claim.is_step):
        return Judged("unchecked", "It steps up the gradient that it is given, which is right only for a negated one.")
    return replace(result, notes=tuple(f"gives no gradient of {name}" for name in missing if not trial.is_loss))


def _mended(claim: Claim, gradient: Array, trial: Trial) -> list[Array]:
    if claim.is_step:
        return [claim.of.values - gradient]
    if trial.last:  # to mend a sum or a product also mends the gradient that reaches it
        return [gradient, truth_of(replace(trial, outputs=trial.last, seeds=[])).of(claim.of)]
    losses = trial.outputs[0].values.shape if trial.is_loss else ()  # which may be averaged
    return [gradient / n for n in {1, *_counts(losses)}]


def _is_linear(claim: Claim, truth: Truth) -> bool:
    """In the seeds, as a gradient is. A slope is not, nor an error that is made from a target."""
    once, twice = (claim.values(truth.with_seeds_times(scale)) for scale in (1, 2))
    return bool(once.any()) and is_same(twice, 2 * once)


def _found_in(trial: Trial, inputs: list[Seen], true: Mapping[str, Array], known: Mapping[str, str]) -> dict[str, str]:
    """Where each input's gradient stands: as `known`, by order, by name, by value, and last among what is left over."""
    shapes = [[np.squeeze(each.values).shape for each in arrays] for arrays in (inputs, trial.returned)]
    if trial.is_in_order and shapes[0] == shapes[1] and not (known or any("." in each.name for each in trial.returned)):
        return {array.name: each.name for array, each in zip(inputs, trial.returned, strict=True)}

    def is_named(array: Seen, each: Seen) -> bool:
        return names_gradient_of(each.name, array.name)

    def is_true(array: Seen, each: Seen) -> bool:
        return is_shaped(array, each) and is_same(each.values.ravel(), true[array.name].ravel())

    def is_multiple(array: Seen, each: Seen) -> bool:
        return is_shaped(array, each) and each.values.size > 1 and likeness(each.values, true[array.name]).is_exact

    def is_shaped(array: Seen, each: Seen) -> bool:
        return np.squeeze(each.values).shape == np.squeeze(array.values).shape

    def is_left(array: Seen, each: Seen) -> bool:
        return bool(trial.seeds) and (array.name not in trial.parameters or len(returned) == len(inputs))

    returned, kept = trial.returned, trial.kept
    gradients = [each for each in kept if says_gradient(each.name) and not any(is_equal(each, s) for s in trial.seeds)]
    tests = [(is_named, returned), (is_true, returned), (is_multiple, returned), (is_shaped, returned)]
    tests += [(is_named, kept), (is_true, kept), (is_multiple, kept), (is_shaped, gradients), (is_left, returned)]
    found = dict(known)
    for test, arrays in tests:
        for array in inputs:
            free = [each for each in arrays if each.name not in found.values() and test(array, each)]
            if free and array.name not in found:
                found[array.name] = free[0].name
    return {array.name: "" for array in inputs} | found


def _gradient(claim: Claim, trial: Trial, truth: Truth, is_exact: bool) -> Array | None:
    """A parameter's is taken before any clipping, and without weight decay or momentum. None after a rule like Adam."""
    values, true = claim.values(None if truth.replay.has_epsilons else truth.replay), truth.of(claim.of)
    is_plain = values.size != true.size or likeness(values, true).is_exact
    if is_plain or claim.of.name not in trial.parameters or not trial.seeds or (is_exact and not claim.is_step):
        return values
    none, small, double = (claim.values(truth.with_seeds_times(scale * PLAINLY)) for scale in (0, 1, 2))
    if not is_same(double - none, 2 * (small - none), PLAINLY):
        return None if trial.stepped else values
    is_decay = any(likeness(none, each).is_exact for each in (claim.of.values, np.sign(claim.of.values)))
    linear_part: Array = (small - none) / PLAINLY
    if is_decay or not none.any():
        return linear_part
    state = nodes_of(trial.tape, trial.inputs) - truth.forward  # such as a velocity, which was redrawn
    if state.isdisjoint(trial.tape.ancestors(nodes_of(trial.tape, [claim.found]))):
        return values
    return linear_part if likeness(linear_part, true).is_exact else None


def _factor(
    claim: Claim, theirs: Mapping[Claim, Array], true: Mapping[str, Array], trial: Trial, is_exact: bool
) -> float:
    """Parameters may share a 1/m or a rate. A loss that is given for each example may be averaged."""
    if trial.is_loss:
        may_share, shape = trial.outputs[0].values.size > 1, trial.outputs[0].values.shape
    else:
        may_share = claim.of.name in trial.parameters and (claim.is_step or not is_exact)
        shape = trial.outputs[0].values.shape
    fellows = [
        each for each in theirs if each.is_step == claim.is_step and (trial.is_loss or each.of.name in trial.parameters)
    ]
    alike = [likeness(theirs[c], true[c.of.name]) for c in fellows if theirs[c].size == true[c.of.name].size]
    factors = [each.factor for each in alike if each.is_exact]
    if not may_share or not factors or any(is_same(factor, 1.0) for factor in factors):
        return 1.0
    if trial.stepped:
        return factors[0]
    return next((1 / n for n in _counts(shape) if is_same(abs(factors[0]), 1 / n)), 1.0)


def _counts(shape: tuple[int, ...]) -> Iterator[int]:
    """What the number of examples may be."""
    yield from (*shape[:1], *shape[-1:], prod(shape[:-1]), prod(shape))


def _miss(theirs: Array, true: Array, floor: float, tied: Seen | None) -> float:
    """Among entries that are tied, any split is right that sums to the whole."""
    if np.squeeze(theirs).shape != np.squeeze(true).shape:
        return np.inf
    errors = theirs.ravel() - true.ravel()
    if tied:
        errors = np.bincount(np.unique(tied.values.ravel(), return_inverse=True)[1], errors)
    return float(np.nan_to_num(np.abs(errors).max() / max(np.abs(true).max(), floor), nan=np.inf))


def _mismatch(claim: Claim, theirs: Array, true: Array, trial: Trial) -> tuple[str, Values | None]:
    name, what = claim.of.name, "step" if claim.is_step else "gradient"
    if np.squeeze(theirs).shape != np.squeeze(true).shape:
        return f"Its {what} of {name} has shape {theirs.shape}, and {name} has {true.shape}.", None
    reason = f"Its {what} of {name} is not JAX's."
    if (alike := likeness(theirs, true)).is_exact and alike.count > 1:
        reason = f"Its {what} of {name} is {alike.factor:.4g} times JAX's."
    if trial.has_ties:
        reason = f"Where entries of {name} tie for a maximum, their gradients do not add up to the whole."
    return reason, Values(f"the {what} of {name}", theirs.ravel(), true.ravel())
