"""Every small edit of one statement. A kind is a function, and each sort of fault has its list of kinds."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from manualbp.check.fix.edits import Edit
from manualbp.check.fix.kinds.arithmetic import assignments, constants, indices, names, operators, removals, repeated
from manualbp.check.fix.kinds.editor import Editor, Kind
from manualbp.check.fix.kinds.forward import skipped_activations, softmax_axes, standard_functions, unused_biases
from manualbp.check.fix.kinds.missing import (
    borrowed,
    divisors,
    entropies,
    factors,
    is_a_slope,
    neighbours,
    slopes,
    standard_slopes,
    terms,
    written_slopes,
)
from manualbp.check.fix.kinds.rules import decays, powers, unpenalised_biases
from manualbp.check.fix.kinds.shaping import parts, reshapes, shapes, sums

BACKWARD, SHAPES, PENALTY, RULE, AIM = "backward", "shapes", "penalty", "rule", "aim"
NO_LOSS = "no loss"
FORWARD, SOFTMAX, UNUSED = OF_THE_FORWARD_PASS = "forward", "softmax", "unused"
ANYWHERE: list[Kind] = [removals, operators, constants, indices, names, factors, terms]
KINDS: dict[str, list[Kind]] = {
    BACKWARD: [
        assignments,
        neighbours,
        shapes,
        *ANYWHERE,
        repeated,
        slopes,
        written_slopes,
        standard_slopes,
        borrowed,
        divisors,
        entropies,
        reshapes,
        parts,
        sums,
    ],
    PENALTY: [assignments, *ANYWHERE, decays, unpenalised_biases],
    RULE: [powers, neighbours],
    FORWARD: [standard_functions, skipped_activations],
    UNUSED: [unused_biases],
    SOFTMAX: [softmax_axes],
    SHAPES: [shapes, reshapes, parts, indices],
}
# Where the loss and the step disagree, either may be the one with an index that is off. To add an offset is to guess.
KINDS[AIM] = [each for each in KINDS[BACKWARD] if each is not indices]
# With no loss of the program's own, a stray term in the error passes for a part of the network. Another would match it.
KINDS[NO_LOSS] = [each for each in KINDS[BACKWARD] if each is not terms]


def edits_of(editor: Editor, statement: ast.stmt, kinds: str) -> Iterator[Edit]:
    for kind, edit in editor.edits(statement, KINDS[kinds]):
        # With no loss to go by, to drop the output's slope would change the loss, and so cancel a slip further down.
        old = editor.source.text[edit.start : edit.end]
        drops_a_slope = kinds == NO_LOSS and kind is removals and is_a_slope(old) and not is_a_slope(edit.text)
        gist = re.sub(r"\d", "", edit.text.replace(old, "_"))
        gist += "=" * (kind is parts and old == editor.source.of(getattr(statement, "value", None) or statement))
        edit = replace(edit, removes=kind is removals, shrinks=kind is parts)
        yield replace(edit, kinds=kinds, cost=edit.cost + drops_a_slope, gist=gist)
