"""The numbers that a program shows, and what each is a sum of: squares, logarithms, a penalty, or something else."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import StrEnum

from manualbp.check.compare.steps import meeting
from manualbp.check.record.tape import CONSTANT, PRODUCTS, Operand, Tape

LINEAR = {"add", "subtract", "negative", "positive", "sum", "mean", "average", "trace", "where", "nan_to_num", "nansum"}
LOGARITHMS = {"log", "log1p", "log2", "log10", "logaddexp", "special.xlogy", "special.logsumexp", "special.log_softmax"}
COMPARING = ("subtract", "divide", "minimum", "maximum")


class Kind(StrEnum):
    SQUARES = "squared error"
    ENTROPY = "cross-entropy"
    ABSOLUTE = "absolute error"
    OTHER = "loss"


@dataclass(eq=False)
class Terms:
    """What a number is a sum of."""

    kinds: set[Kind] = field(default_factory=set)
    penalties: set[int] = field(default_factory=set)
    has_root: bool = False

    @property
    def kind(self) -> Kind:
        main = self.kinds & {Kind.SQUARES, Kind.ENTROPY}
        if len(main) == 1:
            return main.pop()
        return Kind.ABSOLUTE if self.kinds == {Kind.ABSOLUTE} else Kind.OTHER


def shown_numbers(tape: Tape, live: set[int], feeding: set[int], moving: set[int]) -> dict[int, list[int]]:
    """By site, the last values of `live` that feed no update. How far a loss has fallen is not one."""
    shown: list[int] = []
    compared: set[int] = set()
    for index in sorted(live - feeding):
        node = tape.nodes[index]
        is_old = any(read in moving and read not in live for read in node.reads)
        if (is_old and node.name in COMPARING) or compared.intersection(node.reads):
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
    """Walk back from `sums` through whatever only adds and scales, and see what stops the walk."""
    found, waiting, seen = Terms(), list(sums), set(sums)
    while waiting:
        index = waiting.pop()
        inner = live.intersection(tape.nodes[index].reads)
        found.has_root |= _is_root(tape, index)
        if size := _measure_of_size(tape, index, live):
            if inner and all(_is_of_weights(tape, read, weights, live) for read in inner):
                found.penalties.add(index)
            elif all(_is_residual(tape, read, live, moving) for read in inner):
                found.kinds.add(size)
            else:
                found.kinds.add(Kind.OTHER)
        elif tape.nodes[index].name in LOGARITHMS:
            found.kinds.add(Kind.ENTROPY)
        elif _only_gathers(tape, index, live, moving):
            waiting += inner - seen
            seen |= inner
        else:
            found.kinds.add(Kind.OTHER)
    return found


def _measure_of_size(tape: Tape, index: int, live: set[int]) -> Kind | None:
    """Whether the node is a square or an absolute value."""
    name = tape.nodes[index].name
    if name in ("square", "linalg.norm") or _exponent(tape, index) == 2 or _is_own_product(tape, index, live):
        return Kind.SQUARES
    return Kind.ABSOLUTE if name in ("absolute", "fabs") else None


def _only_gathers(tape: Tape, index: int, live: set[int], moving: set[int]) -> bool:
    """Whether the node adds its terms up, scales them by a constant, or takes their root."""
    node, operands = tape.nodes[index], _live_operands(tape, index, live)
    if node.name in PRODUCTS and len(operands) == 1:
        return True
    if node.name == "divide":
        return operands == [node.operands[0]]
    is_sum = node.name in LINEAR and not meeting(node, moving)
    return is_sum or _is_root(tape, index) or _is_from_zero(tape, index)


def _live_operands(tape: Tape, index: int, live: set[int]) -> list[Operand]:
    return [operand for operand in tape.nodes[index].operands if not live.isdisjoint(operand.nodes)]


def _is_root(tape: Tape, index: int) -> bool:
    return tape.nodes[index].name in ("sqrt", "linalg.norm") or _exponent(tape, index) == 0.5


def constant(tape: Tape, operand: Operand) -> float | None:
    value = tape.nodes[operand.nodes[0]].value if operand.size == 1 else None
    return None if value is None else float(value[operand.first - tape.starts[operand.nodes[0]]])


def _exponent(tape: Tape, index: int) -> float | None:
    node = tape.nodes[index]
    return constant(tape, node.operands[1]) if node.name in ("power", "float_power") else None


def _is_from_zero(tape: Tape, index: int) -> bool:
    """As in `total = 0`, and then `total -= log(p)`."""
    node = tape.nodes[index]
    return node.name == "subtract" and constant(tape, node.operands[0]) == 0


def _is_own_product(tape: Tape, index: int, live: set[int]) -> bool:
    """e·e, also where e is computed twice, or one of the two has a ½."""
    operands = _live_operands(tape, index, live)
    if tape.nodes[index].name not in PRODUCTS or len(operands) != 2:
        return False
    first, second = ({_signature(tape, _unscaled(tape, node)) for node in operand.nodes} for operand in operands)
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
