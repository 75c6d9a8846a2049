"""Cut a tape into steps, and the steps into trainings. Like all that is guessed, it can only cost a verdict."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from manualbp.check.record import chains
from manualbp.check.record.tape import MARKS, PRODUCTS, REDRAWN, Node, Operand, Tape

MEMORY = 100  # steps


@dataclass(frozen=True, eq=False)
class Update:
    node: int
    old: Operand | None  # None at a parameter's first update
    result: int  # what the program went on with: the node itself, or the random value after it


@dataclass(frozen=True, eq=False)
class Step:
    tape: Tape
    updates: list[Update]
    end: int  # where the next step's updates begin
    moving: set[int]  # all that depends on any of this training's updates. The rest is data
    earlier: tuple[Update, ...]  # the updates of the last few steps of this training
    first_weights: frozenset[int] = frozenset()  # of a first step, which no update has made

    @cached_property
    def results(self) -> set[int]:
        return {update.result for update in self.updates}

    @cached_property
    def parameters(self) -> list[int]:
        """The nodes that hold the weights as the step found them."""
        olds = {node for update in self.updates if update.old for node in update.old.nodes}
        return sorted(
            node
            for node in olds - self.results
            if self.tape.nodes[node].site in self.tape.updates or node in self.first_weights
        )

    @property
    def is_redrawn(self) -> bool:
        return bool(self.parameters) and all(self.tape.nodes[node].name == REDRAWN for node in self.parameters)

    @property
    def is_sparse(self) -> bool:
        """Whether it leaves alone weights that the last steps have made, as it does most of an embedding's rows."""
        stepped = {node for update in (*self.earlier, *self.updates) if update.old for node in update.old.nodes}
        recent = {update.result for update in self.earlier if update.result > self.parameters[0]}
        is_whole = self.end < len(self.tape.nodes)  # the run may have been ended in the middle of its last step
        return is_whole and any(not self.readers[node] for node in recent - stepped)

    @cached_property
    def window(self) -> range:
        return range(self.parameters[0], self.end)

    @cached_property
    def live(self) -> set[int]:
        """All that is computed from these weights, in this step. Another network's weights count as given.

        The rows of an embedding may be many steps old, and what has fed those steps belongs to them.
        """
        tape, own, parameters = self.tape, {update.node for update in self.updates}, set(self.parameters)
        others = {index for index in self.window if tape.nodes[index].site in tape.updates} - own
        spent = others | tape.ancestors({update.node for update in self.earlier} & others, self.window.start)
        found = tape.descendants(parameters, [index for index in self.window if index not in spent])
        return {index for index in found if tape.nodes[index].name not in MARKS}

    @cached_property
    def passes(self) -> set[int]:
        """The forward pass, the backward pass and the updates: all that leads from the weights to their next values."""
        feeding = self.tape.ancestors({update.node for update in self.updates}, since=self.window.start)
        return feeding & (self.live | self.tape.descendants(self.results, self.window))

    @cached_property
    def start(self) -> int:
        """The first node of its forward pass."""
        return min(self.passes - set(self.parameters), default=self.end)

    @cached_property
    def next_pass(self) -> set[int]:
        """What the new weights make of a state that this step hands on, as a recurrent network does."""
        others = self.live - self.passes
        products = (index for index in others if self.tape.nodes[index].name in PRODUCTS)
        starts = {index for index in products if not self.results.isdisjoint(self.tape.nodes[index].reads)}
        return self.tape.descendants(starts, sorted(others)) if starts else set()

    @cached_property
    def meetings(self) -> list[int]:
        """The nodes of the passes in which a value that is made of this step's weights alone meets data."""
        nodes = (self.passes & self.live) - {update.node for update in self.updates}
        pairs = ((index, meeting(self.tape.nodes[index], self.moving)) for index in sorted(nodes))
        return [index for index, pair in pairs if pair and self.moving.intersection(pair[0].nodes) <= self.live]

    @cached_property
    def forward_sites(self) -> set[int]:
        """Those of the forward pass whatever the loss: all that leads to the first use of a weight or of targets."""
        ends = {read for index in self.meetings[:1] for read in self.tape.nodes[index].reads}
        firsts = {min(self.readers[each]) for each in self.parameters if len(self.readers[each]) > 1}
        forward = self.tape.ancestors(ends | firsts, since=self.window.start) & self.live
        return {self.tape.nodes[index].site for index in [*forward, *self.meetings[:1]]} - self.tape.updates

    @cached_property
    def forward_inputs(self) -> set[int]:
        """All that the forward pass is made of."""
        forward = {index for index in self.passes if self.tape.nodes[index].site in self.forward_sites}
        return self.tape.ancestors(forward, since=self.window.start)

    @cached_property
    def readers(self) -> dict[int, set[int]]:
        """Of each node, among the passes."""
        found: dict[int, set[int]] = defaultdict(set)
        for index in self.passes:
            for read in self.tape.nodes[index].reads:
                found[read].add(index)
        return found

    @cached_property
    def kind(self) -> frozenset[tuple[str, int]]:
        """The lines that it runs."""
        sites = {self.tape.nodes[index].site for index in self.passes - set(self.parameters)}
        return frozenset((frame.label, frame.line) for site in sites for frame in self.tape.sites[site])

    def marks(self, name: str) -> list[int]:
        """Those that read a value of the passes."""
        found = (index for index in self.window if self.tape.nodes[index].name == name)
        return [index for index in found if not self.passes.isdisjoint(self.tape.nodes[index].reads)]

    def is_data(self, operand: Operand) -> bool:
        return self.moving.isdisjoint(operand.nodes)

    def is_data_array(self, operand: Operand) -> bool:
        return operand.size > 1 and self.is_data(operand)

    def is_live(self, operand: Operand) -> bool:
        return any(node in self.live or node in self.passes for node in operand.nodes)


@dataclass(frozen=True, eq=False)
class Training:
    steps: list[Step]
    span: range  # of the tape, with what comes after its last step
    number: int  # of the trainings before it


def meeting(node: Node, moving: set[int]) -> tuple[Operand, Operand] | None:
    """Where a value that depends on the weights meets data, as in h − y or y / h: the two, in that order."""
    if node.name not in ("subtract", "divide") or len(node.operands) != 2:
        return None
    first, second = (not moving.isdisjoint(operand.nodes) for operand in node.operands)
    if second and not first:
        return node.operands[1], node.operands[0]
    return (node.operands[0], node.operands[1]) if first and not second and node.name == "subtract" else None


def _products(tape: Tape) -> set[int]:
    return {index for index, node in enumerate(tape.nodes) if node.name in PRODUCTS and node.arguments}


def made_of_errors(tape: Tape) -> set[int]:
    """Where no weights are known: all that follows once a matrix product has met an array of data."""
    every = range(len(tape.nodes))
    computed = tape.descendants(_products(tape), every)
    pairs = ((index, meeting(tape.nodes[index], computed)) for index in sorted(computed))
    return tape.descendants({index for index, pair in pairs if pair and pair[1].size > 1}, every)


def errors_come_back(tape: Tape) -> int | None:
    """A value that is made of the errors, and that a product of the forward pass reads."""
    after = made_of_errors(tape)
    forward = {tape.nodes[index].site for index in _products(tape) & tape.ancestors(set(sorted(after)[:1]))}
    reads = (read for index in sorted(after) if tape.nodes[index].site in forward for read in tape.nodes[index].reads)
    return next((read for read in reads if read in after), None)


def trainings(tape: Tape) -> list[Training]:
    runs = _runs(tape)
    ends = [run[0].node for run in runs[1:]] + [len(tape.nodes)]
    lineages: list[list[tuple[list[Update], int]]] = []
    lineage_of: dict[int, int] = {}
    for run, end in zip(runs, ends, strict=False):
        olds = (node for update in run if update.old for node in update.old.nodes)
        number = next((lineage_of[node] for node in olds if node in lineage_of), len(lineages))
        lineages += [[]] if number == len(lineages) else []
        lineages[number].append((run, end))
        lineage_of |= {update.result: number for update in run}
    found: list[Training] = []
    for lineage in lineages:
        first, last = lineage[0][0][0].node, lineage[-1][1]
        before = max((run[-1].result for run in runs if run[-1].result < first), default=0)
        moving = _moving(tape, [run for run, _ in lineage], range(before, last))
        steps: list[Step] = []
        for run, end in lineage:
            earlier = tuple(update for step in steps[-MEMORY:] for update in step.updates)
            steps.append(Step(tape, run, end, moving, earlier))
        found.append(Training(steps, range(before, last), len(found)))
    return found


def _moving(tape: Tape, runs: list[list[Update]], span: range) -> set[int]:
    """What depends on these updates, or on weights that they take over from another training.

    With it goes what the first step hands to the second, such as a velocity, from lines that later depend on them.
    """
    updates = [update for run in runs for update in run]
    olds = {node for each in updates if each.old for node in each.old.nodes if tape.nodes[node].site in tape.updates}
    found = tape.descendants({update.result for update in updates} | olds, range(updates[0].node, span.stop))
    sites = {tape.nodes[index].site for index in found}
    handed_on = tape.ancestors({update.node for run in runs[1:2] for update in run}, since=span.start)
    return found | {index for index in handed_on if tape.nodes[index].site in sites and tape.nodes[index].operands}


def _runs(tape: Tape) -> list[list[Update]]:
    """A new step begins with an update that follows from a new forward pass."""
    runs: list[list[Update]] = []
    results: set[int] = set()  # of the step that is under way
    touched: set[int] = set()  # what depends on those
    judged: set[int] = set()  # and has met data since
    passed: set[int] = set()  # or has been through more than entrywise arithmetic
    has_met = False
    moving: set[int] = set()  # what depends on any update
    updating = {tape.sites[site] for site in tape.updates}  # lines
    for index, node in enumerate(tape.nodes):
        reads = node.reads
        if not moving.isdisjoint(reads):
            moving.add(index)
        if not touched.isdisjoint(reads):
            touched.add(index)
            if node.arguments or not passed.isdisjoint(reads):
                passed.add(index)
            is_a_rate = node.name == "divide" and tape.sites[node.site] in updating  # as in rate / √v
            if not judged.isdisjoint(reads) or (_meets_data(node, touched, moving) and not is_a_rate):
                judged.add(index)
                has_met = True
        if node.site not in tape.updates or node.name == REDRAWN:
            continue
        old = chains.old_values(tape, index, tape.updates)
        is_again = old is not None and not results.isdisjoint(old.nodes)
        is_next_turn = index in passed and old is not None and tape.nodes[old.nodes[0]].site == node.site
        may_be_anothers = runs and runs[-1][0].old and (old is None or (len(node.shape) > 1 and not is_again))
        is_afresh = may_be_anothers and _is_unrelated(tape, index, runs[-1], moving if old else set())
        if not runs or index in judged or (is_again and (has_met or is_next_turn)) or is_afresh:
            runs.append([])
            results, touched, judged, passed, has_met = set(), set(), set(), set(), False
        is_redrawn = index + 1 < len(tape.nodes) and tape.nodes[index + 1].name == REDRAWN
        runs[-1].append(Update(index, old, index + is_redrawn))
        results.add(index + is_redrawn)
        touched.add(index + is_redrawn)
        moving.add(index + is_redrawn)
    return runs


def _meets_data(node: Node, touched: set[int], moving: set[int]) -> bool:
    pair = meeting(node, touched)
    return pair is not None and moving.isdisjoint(pair[1].nodes)


def _is_unrelated(tape: Tape, node: int, run: list[Update], moving: set[int]) -> bool:
    """Whether this is another network's update: it reads none of this run's weights, nor what is `moving` for both."""
    olds = {old for update in run if update.old for old in update.old.nodes}
    mine = tape.ancestors({node}, since=min(olds))
    return olds.isdisjoint(mine) and not mine & moving & tape.ancestors({each.node for each in run}, since=min(olds))
