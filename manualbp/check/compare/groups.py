"""Sort a step's parameters into the arrays that their author would name: by how the forward pass first reads them."""

from dataclasses import dataclass

import numpy as np

from manualbp.check.compare.ids import by_owner
from manualbp.check.compare.steps import Step
from manualbp.check.record.tape import PRODUCTS, Ids


@dataclass(frozen=True, order=True)
class Group:
    level: int  # how many products with parameters lie on the longest way to it, its own included
    is_bias: bool  # it is added, and not multiplied
    reader: tuple[int, int]  # the site, and which operand. Plain numbers of one layer are one group, and have none
    update: int = 0  # the site that steps it

    @property
    def height(self) -> tuple[int, bool]:
        """The backward pass meets the highest first."""
        return self.level, not self.is_bias

    @property
    def part(self) -> str:
        return f"layer {max(self.level, 1)} {'biases' if self.is_bias else 'weights'}"


UNREAD = Group(0, False, (-1, -1))


def levels(step: Step) -> dict[int, int]:
    parameters, found = set(step.parameters), dict[int, int]()
    for index in sorted(step.passes):
        node = step.tape.nodes[index]
        reads = node.reads
        is_layer = node.name in PRODUCTS and not parameters.isdisjoint(reads)
        found[index] = max((found.get(read, 0) for read in reads), default=0) + is_layer
    return found


def groups(step: Step) -> dict[Group, Ids]:
    """The positions of each group's entries, among those of the step's parameters in a row."""
    tape, level = step.tape, levels(step)
    numbers = {node: np.full(tape.nodes[node].size, -1) for node in step.parameters}
    unread, known = set(step.parameters), dict[Group, int]()
    for index in sorted(step.passes):
        node = tape.nodes[index]
        for position, operand in enumerate(node.operands):
            if unread.isdisjoint(operand.nodes) or node.site in tape.updates:
                continue
            for owner, _, entries in by_owner(tape, operand.ids.ravel()):
                if owner in unread:
                    reader = (node.site, position) if operand.shape else (0, 0)
                    number = known.setdefault(Group(level[index], node.name not in PRODUCTS, reader), len(known))
                    numbers[owner][entries[numbers[owner][entries] < 0]] = number
                    unread -= {owner} if (numbers[owner] >= 0).all() else set()
    in_a_row = np.concatenate(list(numbers.values()))
    found = {group: np.flatnonzero(in_a_row == number) for group, number in {**known, UNREAD: -1}.items()}
    return {group: entries for group, entries in sorted(found.items()) if entries.size}
