"""The verdict on one training: `correct` is a yes to all four questions, and `wrong` is a no with a witness."""

from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile

from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.fault import NOT_THE_GRADIENT, Answer, Fault, Obstacle
from manualbp.check.compare.groups import Group
from manualbp.check.compare.losses import FAMILIES
from manualbp.check.compare.questions import changing, coverage, gradient, objective, penalty, unstepped, update
from manualbp.check.compare.questions.evidence import TOO_FEW_TO_BE_CHANCE, Evidence
from manualbp.check.compare.questions.other_rules import SPARSE
from manualbp.check.compare.replay import Replay
from manualbp.check.compare.replayed import Replayed
from manualbp.check.compare.steps import Training
from manualbp.check.compare.tolerances import ROUNDING, is_steady
from manualbp.check.report.place import Place

OF_THE_STEP = (NOT_THE_GRADIENT, update.UNSOUND)
MISREAD = "Its steps go down the gradient, by an update that could not be followed."


@dataclass(frozen=True, eq=False)
class Verdict:
    training: Training
    answers: list[Answer]  # the first on the way back comes first
    steps: list[Comparison] = field(default_factory=list)  # beside the loss that they were held to
    choices: list[Place] = field(default_factory=list)
    own_loss: int | None = None  # a node of the program's own loss, if that is what it was held to
    family: str = ""  # of that loss, if it is a standard one

    @property
    def faults(self) -> list[Fault]:
        by_reason: dict[str, Fault] = {}
        for each in self.answers:
            if isinstance(each, Fault):
                by_reason.setdefault(each.mistake or each.reason, each)
        return list(by_reason.values())

    @property
    def obstacle(self) -> Obstacle | None:
        return None if self.faults else next((each for each in self.answers if isinstance(each, Obstacle)), None)

    @property
    def word(self) -> str:
        if self.obstacle:
            return "unchecked"
        return "wrong" if self.faults else "correct"

    @property
    def wrong_groups(self) -> set[Group]:
        return {group for each in self.answers if isinstance(each, Fault) for group in each.groups}

    @property
    def has_penalty(self) -> bool:
        in_the_loss = any(array.penalty.any() for each in self.steps for array in each.arrays.values())
        return in_the_loss or any(fault.in_penalty for fault in self.faults)


def verdict_on(training: Training, replay: Replay, pinned: str) -> Verdict:
    """`pinned` is the family of losses that the user has named, if any."""
    steps, unseen = coverage.steps_to_judge(training, replay)
    if not steps:
        return Verdict(training, list(unseen))
    evidence = Evidence(steps)
    followed = gradient.follow(evidence)
    answers: list[Answer] = [*objective.in_the_shapes(steps[0], followed.agreeing), *followed.answers]
    agreeing = sorted(followed.agreeing, key=lambda each: each.step.end)
    is_a_guess = _is_open(followed.answers) and not all(each.loss.is_own for each in agreeing)  # that some steps defy
    if agreeing and not is_a_guess:
        unsound, changes = list(update.in_the_update(agreeing)), list(changing.in_what_changes(agreeing))
        answers += unsound or objective.in_the_direction(agreeing)  # a rule that is not sound has no direction
        answers += changes or objective.in_the_cost(evidence, followed.agreeing, pinned)
        answers += [] if _is_open([*followed.answers, *unsound]) else penalty.in_the_penalty(followed.agreeing)
        answers += unstepped.in_the_unstepped(agreeing)
        answers += update.in_the_first_step(training, agreeing[0])
        answers += [] if answers else coverage.left_out_at_first(training, agreeing[0])
    if any(isinstance(each, Fault) and each.reason in OF_THE_STEP for each in answers) and _is_plain_descent(steps):
        return Verdict(training, [Obstacle(MISREAD, steps[0].step.updates[0].node)])
    if any(isinstance(each, Fault) for each in answers) and any(each.step.is_sparse for each in steps):
        return Verdict(training, [Obstacle(SPARSE, steps[0].step.updates[0].node)])
    held = followed.differing or followed.agreeing
    if not held:
        return Verdict(training, [*answers, *unseen])
    loss = held[0].loss
    name = (evidence.standard_twin(loss.key) or loss.key)[0] if loss.is_own else loss.key[0]
    own_loss = loss.node if loss.is_own else objective.reported(evidence).get(name)
    return Verdict(training, [*answers, *unseen], held, followed.choices, own_loss, FAMILIES.get(name, ""))


def _is_open(answers: list[Answer]) -> bool:
    return any(isinstance(each, Obstacle) for each in answers)


def _is_plain_descent(steps: list[Replayed]) -> bool:
    """A second opinion that reads no rule: whether each whole step follows one loss, at a rate that never rises."""
    evidence = Evidence([replace(each, reads_rules=False) for each in steps])
    for key in (key for key in evidence.keys if all(key in each.losses for each in evidence.steps)):
        rates = [each.rate for each in takewhile(lambda each: each.agrees, evidence.compared(key))]
        if len(rates) == len(steps) and all(0 < b <= a * (1 + ROUNDING) for a, b in pairwise(rates)):
            return len(rates) >= TOO_FEW_TO_BE_CHANCE or is_steady(rates)
    return False
