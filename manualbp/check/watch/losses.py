"""The losses that a step may descend: the program's own, and the standard ones where its output meets its targets.

These are guesses. A wrong one fails to match, and that proves nothing.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from manualbp.arrays import Array
from manualbp.check.watch.replay import Replay
from manualbp.check.watch.steps import Step, meeting
from manualbp.check.watch.tape import CONSTANT, PRODUCTS, Operand, Tape
from manualbp.verify import operations

LINEAR = {"add", "subtract", "negative", "positive", "sum", "mean", "average", "trace", "where", "nan_to_num", "nansum"}
LOGARITHMS = {"log", "log1p", "log2", "log10", "logaddexp", "special.xlogy", "special.logsumexp", "special.log_softmax"}
MAX_OTHERS = 6  # of a program's own numbers that look like no loss


class Kind(StrEnum):
    SQUARES = "squared error"
    ENTROPY = "cross-entropy"
    ABSOLUTE = "absolute error"
    OTHER = "loss"


@dataclass(frozen=True, eq=False)
class Loss:
    key: tuple[object, ...]  # is the same in every step
    kind: Kind
    seeds: list[tuple[Operand, Array]]  # its derivative by the values that it is made of
    node: int  # where it is computed, or where the output meets the targets
    is_own: bool = False
    penalties: frozenset[int] = frozenset()  # its terms that are made of the weights alone
    has_root: bool = False
    meetings: frozenset[int] = frozenset()


@dataclass(eq=False)
class Terms:
    """What a number is a sum of."""

    kinds: set[Kind] = field(default_factory=set)
    penalties: set[int] = field(default_factory=set)
    has_root: bool = False

    @property
    def kind(self) -> Kind:
        main = self.kinds & {Kind.SQUARES, Kind.ENTROPY}
        return main.pop() if len(main) == 1 else Kind.ABSOLUTE if self.kinds == {Kind.ABSOLUTE} else Kind.OTHER


def shown_numbers(tape: Tape, live: set[int], feeding: set[int], moving: set[int]) -> dict[int, list[int]]:
    """By site, the last values of `live` that feed no update. How far a loss has fallen is not one."""
    shown: list[int] = []
    compared: set[int] = set()
    for index in sorted(live - feeding):
        node = tape.nodes[index]
        is_old = any(read in moving and read not in live for read in node.reads)
        if (is_old and node.name in ("subtract", "divide", *("minimum", "maximum"))) or compared.intersection(
            node.reads
        ):
            compared.add(index)
        elif node.operands and node.name not in ("escape", "lost", "round"):
            shown.append(index)
    read = {each for index in shown for each in tape.nodes[index].reads}
    by_site = defaultdict(list)
    for index in shown:
        if index not in read:
            by_site[tape.nodes[index].site].append(index)
    return by_site


def terms(tape: Tape, sums: list[int], live: set[int], weights: set[int], moving: set[int]) -> Terms:
    found, waiting, seen = Terms(), list(sums), set(sums)
    while waiting:
        index = waiting.pop()
        node = tape.nodes[index]
        operands = [operand for operand in node.operands if not live.isdisjoint(operand.nodes)]
        inner = {read for operand in operands for read in operand.nodes if read in live}
        exponent = _exponent(tape, index)
        is_square = exponent == 2 or node.name in ("square", "linalg.norm") or _is_own_product(tape, index, operands)
        is_absolute = node.name in ("absolute", "fabs")
        is_root = node.name in ("sqrt", "linalg.norm") or exponent == 0.5
        found.has_root |= is_root
        is_scaled = (node.name in PRODUCTS and len(operands) == 1) or (
            node.name == "divide" and operands[:1] == [node.operands[0]] == operands
        )
        if (is_square or is_absolute) and inner and all(_is_of_weights(tape, read, weights, live) for read in inner):
            found.penalties.add(index)
        elif is_square or is_absolute:
            is_residual = all(_is_residual(tape, read, live, moving) for read in inner)
            found.kinds.add(Kind.OTHER if not is_residual else Kind.SQUARES if is_square else Kind.ABSOLUTE)
        elif node.name in LOGARITHMS:
            found.kinds.add(Kind.ENTROPY)
        elif (node.name in LINEAR and not meeting(node, moving)) or is_scaled or is_root or _is_from_zero(tape, index):
            waiting += inner - seen
            seen |= inner
        else:
            found.kinds.add(Kind.OTHER)
    return found


def _constant(tape: Tape, operand: Operand) -> float | None:
    value = tape.nodes[operand.nodes[0]].value if operand.size == 1 else None
    return None if value is None else float(value[operand.first - tape.starts[operand.nodes[0]]])


def _exponent(tape: Tape, index: int) -> float | None:
    node = tape.nodes[index]
    return _constant(tape, node.operands[1]) if node.name in ("power", "float_power") else None


def _is_from_zero(tape: Tape, index: int) -> bool:
    """As in `total = 0`, and then `total -= log(p)`."""
    node = tape.nodes[index]
    return node.name == "subtract" and _constant(tape, node.operands[0]) == 0


def _is_own_product(tape: Tape, index: int, live: list[Operand]) -> bool:
    """e·e, also where e is computed twice, or one of the two has a ½."""
    if tape.nodes[index].name not in PRODUCTS or len(live) != 2:
        return False
    first, second = ({_signature(tape, _unscaled(tape, node)) for node in operand.nodes} for operand in live)
    return first == second


def _signature(tape: Tape, index: int) -> tuple[object, ...]:
    node = tape.nodes[index]
    return (node.name, *(operand.first for operand in node.operands)) if node.operands else (index,)


def _unscaled(tape: Tape, index: int) -> int:
    node = tape.nodes[index]
    if node.name in ("multiply", "divide", "negative", "absolute", "fabs"):
        rest = [each for each in node.operands if each.size > 1 or tape.nodes[each.nodes[0]].name != CONSTANT]
        if len(rest) == 1 and len(rest[0].nodes) == 1:
            return _unscaled(tape, rest[0].nodes[0])
    return index


def _is_of_weights(tape: Tape, index: int, weights: set[int], live: set[int]) -> bool:
    node = tape.nodes[index]
    if node.name == "linalg.norm":
        return all(read in weights for read in node.reads if read in live)
    return _unscaled(tape, index) in weights


def _is_residual(tape: Tape, index: int, live: set[int], moving: set[int]) -> bool:
    node = tape.nodes[_unscaled(tape, index)]
    if node.name == "linalg.norm":
        return all(_is_residual(tape, read, live, moving) for read in node.reads if read in live)
    return node.name == "subtract" and meeting(node, moving) is not None


def own_losses(step: Step) -> list[Loss]:
    """The program's own numbers that depend on this step's weights, the likeliest losses first."""
    tape, found = step.tape, []
    for site, nodes in shown_numbers(tape, step.live, step.passes, step.moving).items():
        made_of = terms(tape, nodes, step.live, set(step.parameters), step.moving)
        if made_of.kinds and (made_of.kind != Kind.OTHER or tape.nodes[nodes[0]].size == 1):
            seeds = [(tape.whole(node), np.ones(tape.nodes[node].size)) for node in nodes]
            penalties = frozenset(made_of.penalties)
            found.append(Loss(("own", site), made_of.kind, seeds, nodes[-1], True, penalties, made_of.has_root))
    others = [loss for loss in found if loss.kind not in (Kind.SQUARES, Kind.ENTROPY)]
    return [loss for loss in found if loss not in others] + others[-MAX_OTHERS:]


def standard_losses(step: Step, replay: Replay) -> list[Loss]:
    found = []
    for key, nodes in _meetings(step, replay):
        h, y = _outputs_and_targets(step, replay, nodes)
        for name, kind, slope in _slopes(replay.at(h), y):
            found.append(Loss((name, key), kind, [(h, slope)], nodes[0], meetings=frozenset(nodes)))
    return found


def _meetings(step: Step, replay: Replay) -> Iterator[tuple[object, list[int]]]:
    """A literal is seldom a target: 1 − a is no meeting, though p[label] −= 1 is. So literals come last."""
    tape = step.tape
    by_site: dict[int, list[int]] = defaultdict(list)
    for index in sorted(step.passes):
        pair = meeting(tape.nodes[index], step.moving)
        if pair and index in step.live and all(node in step.live or node not in step.moving for node in pair[0].nodes):
            by_site[tape.nodes[index].site].append(index)
    fixed = _fixed_literals(step, set(by_site))
    strong = [site for site in by_site if site not in fixed]
    if len(strong) > 1:
        yield "all", [index for site in strong for index in by_site[site]]
    yield from ((site, by_site[site]) for site in strong)
    weak = [site for site in by_site if site in fixed and not _is_part_of_a_formula(tape, by_site[site][0], step)]
    yield from ((site, by_site[site]) for site in weak[::-1][:3])
    if not strong and not weak:  # one example, whose target is the literal 1
        yield from (
            (site, by_site[site]) for site in list(by_site)[:4] if tape.nodes[by_site[site][0]].name == "subtract"
        )


def _fixed_literals(step: Step, sites: set[int]) -> set[int]:
    """The sites at which the data are always the literal 0, or always 1, in this step and in those near it."""
    tape, literals = step.tape, defaultdict(set)
    reach = 6 * len(step.window)
    for index in range(max(step.window.start - reach, 0), min(step.end + reach, len(tape.nodes))):
        node = tape.nodes[index]
        if node.site in sites and (pair := meeting(node, step.moving)):
            is_literal = pair[1].shape == () and tape.nodes[pair[1].nodes[0]].name == CONSTANT
            literals[node.site].add(_constant(tape, pair[1]) if is_literal else None)
    return {site for site, values in literals.items() if values in ({0}, {1})}


def _is_part_of_a_formula(tape: Tape, index: int, step: Step) -> bool:
    """1 − a, or 1 / (1 + e)."""
    node = tape.nodes[index]
    is_sum = all(tape.nodes[read].name == "add" for read in node.operands[1].nodes)
    return step.is_data(node.operands[0]) and (node.name == "subtract" or is_sum)


def _outputs_and_targets(step: Step, replay: Replay, nodes: list[int]) -> tuple[Operand, Array]:
    tape, ids, targets = step.tape, [], []
    for index in nodes:
        node = tape.nodes[index]
        output, data = meeting(node, step.moving) or node.operands
        ids.append(np.broadcast_to(output.ids, node.shape).ravel())
        values = replay.spread(node, data)
        targets.append(np.abs(values) if node.name == "divide" else values)
    distinct, first = np.unique(np.concatenate(ids), return_index=True)
    h, y = tape.operand(distinct), np.concatenate(targets)[first]
    every = np.concatenate([tape.ids(node) for node in h.nodes])
    if len(every) > len(distinct) and (y == 1).all():  # p[label] −= 1: the other outputs' targets are 0
        return tape.operand(every), np.isin(every, distinct).astype(float)
    return h, y


@np.errstate(all="ignore")
def _slopes(h: Array, y: Array) -> Iterator[tuple[str, Kind, Array]]:
    """JAX's derivative, by h, of each standard loss that makes sense of these outputs."""
    yield "squares", Kind.SQUARES, operations.loss_slope("squares", h, y)
    if ((h > 0) & (h <= 1)).all():
        yield "categorical", Kind.ENTROPY, operations.loss_slope("categorical", h, y)
        yield "binary", Kind.ENTROPY, operations.loss_slope("binary", h, y)
