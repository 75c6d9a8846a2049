"""Question 3: does the step improve the objective, and is that the one which the program reports?"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from manualbp.check.compare.comparison import Comparison, compare
from manualbp.check.compare.fault import UPHILL, Answer, Fault, Obstacle, places
from manualbp.check.compare.losses import ENTROPY, OWN, SQUARES, Key
from manualbp.check.compare.questions.evidence import FEW, Evidence
from manualbp.check.compare.questions.other_rules import sampling
from manualbp.check.compare.questions.own_loss import (
    by_log_probabilities,
    has_more_outputs,
    is_a_cross_entropy,
    is_of_log_probabilities,
    squared_errors,
)
from manualbp.check.compare.questions.written import subtracts_arithmetic
from manualbp.check.compare.replay import SUMS
from manualbp.check.compare.replayed import Replayed
from manualbp.check.compare.steps import meeting
from manualbp.check.compare.terms import Source, Term
from manualbp.check.compare.tolerances import ALIKE, is_same, likeness
from manualbp.check.record.tape import PRODUCTS

BROADCAST = "It compares each output with the target of every example."
WRONG_SIGN = "It descends a loss that has the wrong sign."
DIFFERENT_TARGETS = "Its loss and its step use different targets."
NO_TARGETS = "Its step pulls every output towards the same number, and was not seen to use any targets."
MADE_UP = "This line computes the targets of its error, and no loss vouches for them. Compute the loss on this pass."
RESCALED = "This line changes the outputs for its error, and no loss vouches for that. Compute the loss on this pass."
CLIMBS = "Its step climbs this number. That is right for a reward and wrong for a loss, and nothing tells which it is."


def in_the_shapes(step: Replayed, agreeing: list[Comparison]) -> Iterator[Fault]:
    """No output may be broadcast against the targets of several examples."""
    tape = step.step.tape
    for index in sorted(step.step.live):
        node = tape.nodes[index]
        if node.name == "subtract" and (pair := meeting(node, step.step.moving)):
            outputs, targets = pair
            is_computed = set(step.step.parameters).isdisjoint(outputs.nodes)
            is_a_loss = index in step.step.passes and is_computed and targets.size > 1
            if is_a_loss and outputs.size < node.size == targets.size * outputs.size and targets.size in outputs.shape:
                if any(_is_in_a_kernel(each, index) for each in agreeing if each.step is step.step):
                    continue
                message = f"Outputs of shape {outputs.shape} and targets of shape {targets.shape} give {node.shape}."
                yield Fault("", places(tape, index, message), frozenset(step.arrays), BROADCAST, in_shapes=True)
                return


def _is_in_a_kernel(comparison: Comparison, differences: int) -> bool:
    """Whether its own loss pulls less on a larger difference, as a kernel does and no error does."""
    if not comparison.loss.is_own or differences not in comparison.forward:
        return False
    slope, values = comparison.adjoint.of(differences), comparison.replay.value(differences)
    pulls = np.sign(slope @ values) * slope[np.argsort(values)]
    return not is_same(np.maximum.accumulate(pulls), pulls, ALIKE)


def in_the_direction(agreeing: list[Comparison]) -> Iterator[Answer]:
    """A loss is least where the outputs meet the targets, whatever its sign. Only some things may be climbed."""
    first = agreeing[0]
    last = {(each.step.kind, each.loss.key, each.rate > 0): each for each in reversed(agreeing)}
    for each in sorted(last.values(), key=lambda each: each.step.end):
        towards = is_towards_the_targets(each)
        if towards or (towards is None and each.rate > 0) or sampling(each.step) or _is_anothers_loss(each):
            continue
        tape, groups = each.tape, frozenset(each.replayed.arrays)
        update = places(tape, each.replayed.arrays[max(each.arrays)].updates[0], "This steps the weights uphill.")
        error = each.errors.nodes[0] if each.errors else None
        if towards is None:
            yield Obstacle(CLIMBS, each.loss.node)
        elif each.loss.key == first.loss.key and each.rate * first.rate < 0:
            yield Fault("", update, groups, "Later in the run its rate changes sign, so that its steps climb the loss.")
        elif each.loss.is_own and each.rate > 0:
            found = places(tape, each.loss.node, "This is greatest where the outputs meet the targets.")
            yield Fault("sign-flipped", found + update, groups, WRONG_SIGN)
        else:
            found = places(tape, error, "With the error this way round, the update has the wrong sign.")
            turn = places(tape, _turn_in_a_state(each), "The gradient is right, and this turns it round.")
            yield Fault("sign-flipped", turn or found + update, groups, UPHILL)


def _turn_in_a_state(comparison: Comparison) -> int | None:
    """Where a rule with a state first holds minus the gradient that it was fed, if it then subtracts that."""
    group = max(comparison.arrays)
    rule, gradient = comparison.replayed.arrays[group].rule, comparison.arrays[group].gradient
    if not (rule.input and rule.read(Source.STATE) and rule.formula.operation == "subtract"):
        return None

    def is_turned(term: Term) -> bool:
        values, opposite = (rule.step(scale, term=term) for scale in (1, -1))
        return values.shape == gradient.shape and is_same(-opposite, values) and bool(values @ gradient < 0)

    turned = (comparison.tape.owner(int(term.ids[0])) for term in rule.above if is_turned(term))
    return None if is_turned(rule.input) else min(turned, default=None)


def is_towards_the_targets(comparison: Comparison) -> bool | None:
    """None if that cannot be told."""
    if not comparison.loss.is_own:
        return comparison.rate > 0
    replayed, replay, sign = comparison.replayed, comparison.replay, np.sign(comparison.rate)
    for loss in replayed.losses.values():
        if loss.targets and loss.targets.outputs.size > 1 and (standard := compare(replayed, loss)).agrees:
            return standard.rate > 0
    pulls = []  # on each output, towards its target
    targets = replayed.targets
    is_an_error = targets and comparison.tape.nodes[targets.nodes[0]].name == "subtract"  # and no sigmoid's division
    if targets and is_an_error and not comparison.forward.isdisjoint(targets.outputs.nodes):
        pulls.append(sign * comparison.adjoint.at(targets.outputs) * (replay.at(targets.outputs) - targets.values))
    if is_of_log_probabilities(comparison):
        pulls.append(-sign * by_log_probabilities(comparison))  # whose target is 0
    for pull in reversed(pulls):
        if pull.any() and ((pull >= 0).all() or (pull <= 0).all()):
            return bool(pull.sum() > 0)
    return None


def _is_anothers_loss(comparison: Comparison) -> bool:
    """Whether weights that this step leaves alone come after those that it steps, as for a generator or an input."""
    step, tape, targets = comparison.step, comparison.tape, comparison.replayed.targets
    network = tape.ancestors(set(targets.outputs.nodes), step.window.start) if targets else set()
    for index in comparison.forward:
        node = tape.nodes[index]
        still = [read for each in node.operands if each.size > 1 and not step.is_live(each) for read in each.nodes]
        if node.name in PRODUCTS and node.arguments and still:
            is_trained_elsewhere = any(tape.nodes[read].site in tape.updates for read in still)
            if is_trained_elsewhere or (index in network and set(step.parameters).isdisjoint(node.reads)):
                return True
    return False


def reported(evidence: Evidence) -> dict[str, int]:
    """The standard losses that the program computes on its training pass, each with a node."""
    found: dict[str, int] = {}
    for key in (key for key in evidence.keys if key[0] == OWN):
        if twin := evidence.standard_twin(key):
            found.setdefault(twin[0], next(evidence.compared(key)).loss.node)
    return found


def in_the_cost(evidence: Evidence, agreeing: list[Comparison], pinned: str) -> Iterator[Answer]:
    """The step follows a standard loss and none of the program's own numbers. Those may be metrics, or slips."""
    followed = agreeing[0]
    if followed.loss.is_own:
        twin = evidence.standard_twin(followed.loss.key) if pinned else None
        followed = next(evidence.compared(twin), followed) if twin else followed
    if pinned and followed.loss.family not in ("", pinned):
        yield _other_loss(followed, pinned, None)
    if doubt := _doubt_of_the_targets(agreeing):
        own_keys = (key for key in evidence.keys if key[0] == OWN)
        others: list[Answer] = [fault for key in own_keys for fault in _other_targets(evidence, key, followed)]
        yield from others or [Obstacle(doubt, followed.loss.node)]
        return
    if pinned or any(each.loss.is_own for each in agreeing) or followed.loss.family not in (SQUARES, ENTROPY):
        return
    own = reported(evidence)
    if followed.loss.key[0] in own:
        return
    other = SQUARES if followed.loss.family == ENTROPY else ENTROPY
    for name, family in {"squares": SQUARES, "binary": ENTROPY, "categorical": ENTROPY}.items():
        if name in own and family == other:
            yield replace(_other_loss(followed, other, own[name]), meant=(name, followed.loss.key[1]))
            return
    for key in (key for key in evidence.keys if key[0] == OWN):
        yield from _other_targets(evidence, key, followed)
        number = next(evidence.compared(key), None)
        loss = number and number.replayed.losses.get(followed.loss.key)
        if number and loss and loss.targets and number.forward.issuperset(loss.targets.outputs.nodes):
            yield from _of_the_scores(number, followed)
            yield from _miswritten(evidence, number, followed, is_one_sided="categorical" in own)
    if followed.loss.key[0] == "categorical" and "binary" in own:
        found = places(followed.tape, own["binary"], "This is binary cross-entropy, with a term for each output.")
        found += places(followed.tape, followed.loss.node, "The backward pass starts here.")
        reason = "It reports binary cross-entropy, and its step is exactly the gradient of the categorical one."
        yield Fault("", found, reason=reason, where="cost")


def _doubt_of_the_targets(agreeing: list[Comparison]) -> str:
    """Any error is a true gradient towards some targets. With no loss to vouch for them, they must be plain data.

    The 1 of a slope, a·(1 − a), is no target, though a generator's are all 1 too. Nor is the y of y − (h + y).
    And y − 2·h is a true gradient of another network.
    """
    targets, tape = [each.loss.targets for each in agreeing if each.loss.targets], agreeing[0].tape
    if len(targets) < len(agreeing) or targets[0].outputs.size == 1 or _is_anothers_loss(agreeing[0]):
        return ""
    if not np.ptp(np.concatenate([each.values for each in targets])):
        return NO_TARGETS
    error = agreeing[0].loss.node
    outputs, data = meeting(tape.nodes[error], agreeing[0].step.moving) or (None, None)
    if not (outputs and data and data.size > 1):
        return ""
    if set(data.nodes) <= set(tape.nodes[outputs.nodes[0]].reads):
        return NO_TARGETS
    side, made = tape.nodes[error].operands.index(data), tape.nodes[outputs.nodes[0]]
    is_no_layer = made.name in ("multiply", "negative", *SUMS) and set(agreeing[0].step.parameters).isdisjoint(
        made.reads
    )
    if is_no_layer and subtracts_arithmetic(tape, error, 1 - side):
        return RESCALED
    return MADE_UP if subtracts_arithmetic(tape, error, side) else ""


def _other_loss(followed: Comparison, meant: str, own_loss: int | None) -> Fault:
    tape, descends, start = followed.tape, followed.loss.family, followed.loss.node
    mistake, at = "missing-output-derivative" if descends == ENTROPY else "", start
    if (meant, descends) == (ENTROPY, SQUARES):
        mistake, at = "extra-output-derivative", min(followed.step.readers[start], default=start)
    found = places(tape, at, f"From here on, the backward pass is that of {descends}.")
    if at != start:
        error = places(tape, start, f"For {meant}, this holds the output's slope already, and that is applied again.")
        # Where a function returns the error, it is meant as the loss's derivative, and the layer after it is right.
        is_a_function_of_its_own = any(each.code.startswith("return") for each in error)
        found = error + found if is_a_function_of_its_own else found + error
    found += places(tape, own_loss, f"This is {meant}.")
    says = "should descend" if own_loss is None else "reports"
    reason = f"It {says} {meant}, and its step is exactly the gradient of {descends}."
    return Fault(mistake, found, frozenset(followed.arrays), reason)


def _of_the_scores(own: Comparison, followed: Comparison) -> Iterator[Fault]:
    """It reports the cross-entropy of what the step takes for its outputs, once a softmax or a sigmoid is applied."""
    if followed.loss.family == SQUARES and is_a_cross_entropy(own):
        found = places(
            own.tape, followed.loss.node, "This compares the targets with the scores, before they are squashed."
        )
        found += places(own.tape, own.loss.node, f"This is {ENTROPY}.")
        reason = f"It reports {ENTROPY}, and its step is exactly the gradient of the scores' {SQUARES}."
        yield Fault("", found, frozenset(followed.arrays), reason, meant=own.loss.key)


def _miswritten(evidence: Evidence, own: Comparison, followed: Comparison, *, is_one_sided: bool) -> Iterator[Fault]:
    """A number of the very outputs that the step starts from, which sets out to be the same loss and is not."""
    key, loss = own.loss.key, own.replayed.losses[followed.loss.key]
    if not (loss.targets and own.is_finite):
        return
    step, tape, family = own.step, own.tape, followed.loss.family
    after = sorted(tape.descendants(set(loss.targets.outputs.nodes), sorted(own.forward - step.passes)) - step.passes)
    slope, h = own.adjoint.at(loss.targets.outputs), own.replay.at(loss.targets.outputs)
    is_single = h.size == 1 and len(list(islice(evidence.compared(key), 2))) == 2  # then any two slopes are alike
    if not is_single and likeness(slope, loss.seeds[0][1]).error <= ALIKE:
        if has_more_outputs(own, loss.targets):
            found = places(tape, loss.node, "This is done for only some of the outputs that the loss sums.")
            yield Fault("", found, frozenset(followed.arrays), "Its step leaves out a part of its loss.", meant=key)
        return
    if (
        after
        and h.size > 1
        and likeness(np.sort(np.abs(slope * h)), np.sort(np.abs(loss.seeds[0][1] * h))).error <= ALIKE
    ):
        yield _different_targets(own, after[0], loss.node, followed)  # the same weights, on other logarithms
        return
    of_outputs = set(after) - tape.descendants(set(loss.targets.nodes), after)
    is_entropy_of_outputs = h.size > 1 and likeness(slope, np.log(h) + 1).error <= ALIKE
    if family == ENTROPY and not is_entropy_of_outputs and any(tape.nodes[index].name == "log" for index in of_outputs):
        found = places(tape, after[0], f"This is not the {family} that the step descends.")
        found += places(tape, own.loss.node, "The cost ends here.")
        mistake = "negative-term-missing" if is_one_sided and followed.loss.key[0] == "binary" else ""
        yield Fault(
            mistake, found, reason=f"Its step is right for {family}, but its own cost is not that.", where="cost"
        )


def _other_targets(evidence: Evidence, key: Key, followed: Comparison) -> Iterator[Fault]:
    """The program's squared error pulls its outputs one way, and its step another."""
    slopes, targets, shown = [], [], None
    for own in islice(evidence.compared(key), FEW):
        stepped = next(evidence.compared(followed.loss.key, [own.replayed]), None)
        if stepped is None or stepped.loss.targets is None:
            return
        ends = stepped.loss.targets.outputs.nodes
        outputs = {*ends, *(read for node in ends for read in own.tape.nodes[node].reads)} & stepped.forward
        for error in squared_errors(own):
            if outputs.issuperset(error.outputs.nodes) and own.step.passes.isdisjoint(error.nodes):
                residuals = own.replay.at(error.outputs) - error.values
                slopes.append([*(each.adjoint.at(error.outputs) for each in (own, stepped)), residuals])
                targets.append(error.values)
                shown = shown or (own, error.nodes[0], stepped.loss.node)
    if shown and np.ptp(np.concatenate(targets)):  # the spread about one number is a metric
        mine, theirs, residuals = np.concatenate(slopes, axis=1)
        # Any single slope is a multiple of its residual, so there the multiple must be the same in every step.
        is_squared = len(targets[0]) > 1 or likeness(mine, residuals).error <= ALIKE
        if is_squared and likeness(theirs, mine).error > 10 * ALIKE:
            yield _different_targets(*shown, followed)


def _different_targets(own: Comparison, in_the_loss: int, in_the_step: int, followed: Comparison) -> Fault:
    found = places(own.tape, in_the_step, "The backward pass starts from other errors than the loss does.")
    found += places(own.tape, in_the_loss, "This is the loss's error.")
    return Fault("", found, frozenset(followed.arrays), DIFFERENT_TARGETS, meant=own.loss.key)
