"""Question 4: was every kind of step seen? A kind of step is the set of lines that it runs."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.early import early_step
from manualbp.check.compare.fault import Obstacle, lost_trace
from manualbp.check.compare.questions.other_rules import NO_WEIGHT
from manualbp.check.compare.questions.written import never_reached
from manualbp.check.compare.replay import Broken, Replay
from manualbp.check.compare.replayed import Replayed, replayed
from manualbp.check.compare.steps import Step, Training
from manualbp.check.record import chains
from manualbp.check.record.tape import ESCAPE, PRODUCTS, REDRAWN, Tape

ALWAYS = 3  # steps of each kind. More are judged while they are cheap
MAX_STEPS, MAX_NODES, MAX_ENTRIES = 12, 30_000, 20_000_000
MAX_LISTED = 5
TOO_SHORT = Obstacle("It takes too few steps to be judged. Let it take five or more.")
LEFT_OUT = "In its first step alone, these weights have a gradient and are fed 0. Is a factor 0 there, as `epoch` is?"


def steps_to_judge(training: Training, replay: Replay) -> tuple[list[Replayed], list[Obstacle]]:
    """Steps of every kind, at random weights. Then why any kind has none that can be replayed."""
    whole: list[Replayed] = []
    gaps: dict[object, Obstacle] = {}
    disturbed: list[Obstacle] = []
    counts, nodes, entries = Counter[object](), 0, 0
    for step in _most_telling_first(training):
        if counts[step.kind] >= ALWAYS and (len(whole) >= MAX_STEPS or nodes > MAX_NODES or entries > MAX_ENTRIES):
            continue
        if _was_disturbed(step):
            disturbed = [Obstacle(NO_WEIGHT, step.updates[0].node)]
            continue
        try:
            if gap := _gap(step):
                gaps.setdefault(step.kind, gap)
                continue
            whole.append(replayed(step, replay))
        except Broken as error:
            gaps.setdefault(step.kind, lost_trace(error.node, str(error)))
            continue
        counts[step.kind] += 1
        nodes += len(step.passes)
        entries += sum(step.tape.nodes[node].size for node in step.passes)
    unseen = [gap for kind, gap in gaps.items() if not counts[kind]]
    if len(whole) < 2:
        return [], unseen or list(gaps.values()) or disturbed or [TOO_SHORT]
    return sorted(whole, key=lambda each: each.step.end), unseen


def _most_telling_first(training: Training) -> list[Step]:
    """Of each kind the first two and the last, then those that print something rare, and then from both ends."""
    steps = [step for step in training.steps if step.is_redrawn]
    by_kind = defaultdict(list)
    for step in steps:
        by_kind[step.kind].append(step)
    shown = {step: frozenset(step.tape.nodes[index].site for index in step.live - step.passes) for step in steps}
    counts = Counter(shown.values())
    rare = [step for step in steps if 2 * counts[shown[step]] < len(steps)]
    from_both_ends = [step for pair in zip(steps, steps[::-1], strict=True) for step in pair]
    return list(
        dict.fromkeys([*(s for each in by_kind.values() for s in (*each[:2], each[-1])), *rare[:4], *from_both_ends])
    )


def _was_disturbed(step: Step) -> bool:
    """Whether a value was redrawn in it, or in the step before, that was later found to be no weight."""
    nodes = step.tape.nodes[max(step.window.start - len(step.window), 0) : step.updates[-1].node]
    return any(node.name == REDRAWN and node.site not in step.tape.updates for node in nodes)


def _gap(step: Step) -> Obstacle | None:
    tape = step.tape
    for index in step.window:
        node = tape.nodes[index]
        if node.name == ESCAPE and not all(_is_only_shown(step, read) for read in node.reads):
            return lost_trace(index, "a value of the network goes into code that cannot be followed")
    if not any(tape.nodes[index].name in PRODUCTS for index in step.live):
        return Obstacle("This update could not be matched with a forward pass.", step.updates[0].node)
    stepped = {update.result for update in step.updates if update.old}
    for index in tape.ancestors({update.node for update in step.updates}, since=step.start) - stepped:
        if tape.nodes[index].name == REDRAWN and not step.live.isdisjoint(tape.nodes[index - 1].reads):
            old = chains.previous(tape, index - 1, tape.updates)
            if old is None or old > step.start:  # a residual connection starts within the passes, and no weight does
                return Obstacle(NO_WEIGHT, index)
    return None


def _is_only_shown(step: Step, index: int) -> bool:
    """A single number that is made of the errors, and that no update uses."""
    if index not in step.live:
        return True
    if index in step.passes or step.tape.nodes[index].size > 1:
        return False
    made_of = step.tape.ancestors({index}, since=step.window.start) & step.live
    return not made_of.isdisjoint(step.meetings) or len(made_of - step.passes) > 2


def left_out_at_first(training: Training, later: Comparison) -> Iterator[Obstacle]:
    """A mask such as `z * epoch > 0` is right from the second step on. One step at untamed weights convicts no one."""
    first = early_step(training, later, skips=0)
    if first is None or not first.aligned:
        return
    for group, each in first.arrays.items():
        array = first.replayed.arrays[group]
        if array.rule.input and not each.fed.any() and not array.rule.fixed.any():
            yield Obstacle(LEFT_OUT, array.updates[0])


def unreached(tape: Tape, steps: list[Replayed]) -> list[str]:
    """A warning, for it does not stand in the way of `correct`."""
    lines = never_reached(tape, frozenset().union(*(each.step.kind for each in steps)))
    by_label = defaultdict(list)
    for label, line in lines[:MAX_LISTED]:
        by_label[label].append(str(line))
    listed = "; ".join(f"{label}, line{'s' * (len(each) > 1)} {', '.join(each)}" for label, each in by_label.items())
    more = f" and {len(lines) - MAX_LISTED} more" if len(lines) > MAX_LISTED else ""
    return [f"These lines of its training were never reached, and so not judged: {listed}{more}."] if lines else []
