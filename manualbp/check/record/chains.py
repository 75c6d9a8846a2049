"""Which results are new values of parameters. This is a guess, and a bad one can only leave a program unchecked.

A parameter is a chain of values, each the last plus or minus something, perhaps decayed, clipped or projected. Sums and
an optimizer's averages are chains too. A parameter alone is read by code that stands before its update, and comes
back into that update by a long way round: the forward and the backward pass.
"""

from collections import Counter, deque
from collections.abc import Callable, Container, Iterator
from itertools import permutations
from math import isfinite

from manualbp.check.record.tape import REDRAWN, Operand, Tape

KEEPING_THE_FIRST = {"subtract", "clip", "round", "positive"}
BOUNDING = {"maximum", "minimum"}
CARRYING = {"add", "multiply", "divide", *KEEPING_THE_FIRST, *BOUNDING}
LONGEST_NORM = 12  # nodes from an array to the factor that projects it
MAX_SEARCHED = 100  # nodes, on the way back to a chain's last value
SHORTEST_PASS = 4  # z + b, h − y, times the rate, and the update. An average, m + 0.1·(g − m), takes three


class Finder:
    """Keeps `tape.updates` as the tape grows."""

    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        self.impostors: set[int] = set()
        self._counts: Counter[int] = Counter()
        self._next_look: dict[int, float] = {}
        self._links: dict[int, set[int]] = {}  # by site, the sites that ran between two values of its chain

    def is_update(self, index: int, next_turn: Callable[[int], int]) -> bool:
        """Each site is examined less often the more it has run, so the cost stays in proportion to the tape."""
        node = self.tape.nodes[index]
        if node.name not in CARRYING or node.site in self.impostors:
            return False
        self._counts[node.site] += 1
        if self._counts[node.site] >= self._next_look.get(node.site, 2):
            self._next_look[node.site] = self._counts[node.site] * 1.2
            self._examine(index, next_turn)
        return node.site in self.tape.updates

    def _examine(self, index: int, next_turn: Callable[[int], int]) -> None:
        tape, site = self.tape, self.tape.nodes[index].site
        old = previous(tape, index, {site})
        if old is None:
            if _is_twin(tape, index):
                tape.updates.add(site)
            return
        link = tape.nodes[old:index]
        reader = min((node.site for node in link if old in node.reads), default=site)  # the forward one
        brief = {each for each, sites in self._links.items() if not sites >= {site, reader}} - {site}
        if _is_fed_back(tape, old, index, next_turn(old), brief):
            tape.updates.add(site)
            self._links[site] = {node.site for node in link}
            self.impostors |= _impostors(tape, old, index, brief)
            tape.updates -= self.impostors


def previous(tape: Tape, node: int, sites: Container[int]) -> int | None:
    """The nearest earlier value of this node's chain that was made at one of `sites`."""
    operand = old_values(tape, node, sites)
    if operand is None:
        return None
    return max(earlier for earlier in operand.nodes if tape.nodes[earlier].site in sites)


def old_values(tape: Tape, node: int, sites: Container[int]) -> Operand | None:
    return next((each for each in carried(tape, node) if any(tape.nodes[n].site in sites for n in each.nodes)), None)


def first_values(tape: Tape, node: int) -> Operand | None:
    """What a chain's first update started from."""
    found = None
    while (kept := _kept_operands(tape, node)) and kept[0].nodes:
        found, node = kept[0], kept[0].nodes[0]
    return found


def carried(tape: Tape, node: int) -> Iterator[Operand]:
    """The operands whose values live on in this node, nearest first."""
    waiting = deque([node])
    for _ in range(MAX_SEARCHED):
        if not waiting:
            return
        for operand in _kept_operands(tape, waiting.popleft()):
            yield operand
            waiting.extend(operand.nodes[::-1][:3])


def _kept_operands(tape: Tape, index: int) -> list[Operand]:
    node = tape.nodes[index]
    kept: list[Operand] = []
    if node.name == "add":
        kept = list(node.operands)
    elif node.name in KEEPING_THE_FIRST:
        kept = [node.operands[0]]
    elif node.name in BOUNDING:
        kept = [a for a, b in permutations(node.operands, 2) if isfinite(_setting(tape, b))]
    elif node.name == "multiply":
        kept = [a for a, b in permutations(node.operands, 2) if 0.5 < _setting(tape, b) < 1.5 or is_norm(tape, a, b)]
    elif node.name == "divide":
        a, b = node.operands[:2]
        kept = [a] if 1 <= _setting(tape, b) < 2 or is_norm(tape, a, b) else []
    return [operand for operand in kept if operand.size == node.size]


def is_norm(tape: Tape, array: Operand, factor: Operand) -> bool:
    """Whether the factor was just made from the array, as when weights are held to a length."""
    if not 0 < factor.size < array.size or len(array.nodes) != 1:
        return False
    since = factor.nodes[-1] - LONGEST_NORM
    made_from = tape.ancestors({factor.nodes[-1]}, since)
    return any(array.nodes[0] in tape.nodes[node].reads for node in made_from)


def _setting(tape: Tape, operand: Operand) -> float:
    """A number that may be a decay, or else NaN. In plain Python a weight or a slope is a single number too."""
    if operand.size != 1 or operand.nodes[0] in tape.by_chance:
        return float("nan")
    if (value := tape.nodes[operand.nodes[0]].value) is None:
        return float("nan")
    return float(value[operand.first - tape.starts[operand.nodes[0]]])


def _is_fed_back(tape: Tape, old: int, new: int, turn_start: int, brief: set[int]) -> bool:
    """`turn_start` is the node at which a loop began its next turn after `old`.

    The way may lead through what was redrawn by mistake: a velocity, or one of the `brief` chains, whose links are
    less than a step.
    """
    site = tape.nodes[new].site
    lengths: dict[int, int] = {}  # of the longest way from `old`
    for index in range(old + 1, new + 1):
        node = tape.nodes[index]
        reads = node.reads
        if node.name == REDRAWN and (node.site in brief or (old in tape.nodes[new].reads and _fades(tape, index - 1))):
            reads = [index - 1]
        if longest := max((lengths.get(read, 0) for read in reads), default=0):
            lengths[index] = longest + 1
        elif old in reads and (node.site < site or index >= turn_start):
            lengths[index] = 1
    return lengths.get(new, 0) >= SHORTEST_PASS


def _fades(tape: Tape, index: int) -> bool:
    """Whether its chain's last value is scaled before it is added to."""
    return previous(tape, index, {tape.nodes[index].site}) not in (None, *tape.nodes[index].reads)


def _is_twin(tape: Tape, index: int) -> bool:
    """The line that steps a parameter is the same update when it is called from another place, on that parameter.

    A method that adds one matrix to another also adds the biases to z. Then they are its other operand.
    """
    node, old = tape.nodes[index], previous(tape, index, tape.updates)
    if old is None or tape.nodes[old].name != REDRAWN or (update := tape.nodes[old - 1]).name != node.name:
        return False
    stepped = old_values(tape, old - 1, tape.updates)
    is_in_its_place = any(
        old in a.nodes and (b is stepped or (stepped and b.nodes and stepped in carried(tape, b.nodes[0])))
        for a, b in zip(node.operands, update.operands, strict=False)
    )
    return is_in_its_place and tape.sites[update.site][-1:] == tape.sites[node.site][-1:]


def _impostors(tape: Tape, old: int, new: int, brief: set[int]) -> set[int]:
    """Sites that were taken for updates, and that this link of a real parameter's chain shows to be none.

    A velocity, in Nesterov's rule, is added to the parameter. Adadelta's average of steps is read by the rule alone.
    A residual connection starts afresh within the link. So does an embedding's next row, but rows outlast a step.
    """
    site = tape.nodes[new].site
    others = tape.updates - {site}
    found = set()
    added = {read for read in tape.nodes[new].reads if read > old}
    for read in added | _read_by_the_rule_alone(tape, old, new) if others else ():
        if tape.nodes[read].site in others and previous(tape, read, {site}) is None:
            found.add(tape.nodes[read].site)
    if previous(tape, _real(tape, old), {site}) is not None:  # the first link also spans the other chains' starts
        for index in range(old, new) if brief & others else ():
            node = tape.nodes[index]
            if node.site in brief and node.size > 1 and previous(tape, _real(tape, index), tape.updates) is None:
                found.add(node.site)
    return found


def _read_by_the_rule_alone(tape: Tape, old: int, new: int) -> set[int]:
    """An array's rule is the entrywise arithmetic between its gradient and its new value."""
    size, rule, passes = tape.nodes[new].size, {new}, set[int]()
    if size == 1:
        return set()
    for index in range(new, old, -1):
        node = tape.nodes[index]
        if index not in rule and index not in passes:
            continue
        if node.name == REDRAWN:
            (passes if index in passes else rule).add(index - 1)
        is_entrywise = not node.arguments and all(each.size in (1, size) for each in node.operands)
        if is_entrywise and index in rule and index not in passes:
            for operand in node.operands:  # a single number, such as a neuron's δ, comes from the passes
                (rule if operand.size == size else passes).update(operand.nodes)
        else:
            passes.update(node.reads)
    others = (each for each in rule - passes if tape.nodes[each].name == REDRAWN)
    too_soon = {each for each in others if previous(tape, each - 1, tape.updates) in passes}  # a weight, stepped early
    return rule - passes - too_soon - {each - 1 for each in too_soon} if old in passes else set()


def _real(tape: Tape, node: int) -> int:
    return node - 1 if tape.nodes[node].name == REDRAWN else node
