"""The options that code offers, such as activation="tanh", read from what it does with each parameter."""

import dis
from collections.abc import Iterator
from typing import Any

from manualbp.check.calls.plans import Plan
from manualbp.check.calls.routines import Routine, Routines
from manualbp.check.source.code import Facts, facts

LOADS = ("LOAD_FAST", "LOAD_ATTR", "LOAD_DEREF")
ONLY_FOR_OUTPUTS = "softmax"  # a function that serves every layer knows it, and a hidden layer cannot have it


def choices(found: Routines, routine: Routine, plan: Plan) -> Iterator[tuple[str, Any]]:
    """Each parameter that the plan leaves at its default, with each other value that is worth a run."""
    used = [each for each in [routine, *found.beside(routine)] if each.name in {call.name for call in plan.calls}]
    used += [found.constructor(routine.owner)] if routine.owner else []
    given = {name for call in plan.calls for name in call.slots}
    known = facts(*(each.function for each in used), found.namespace.get(routine.owner))
    for parameter in (parameter for each in used for parameter in each.parameters):
        name, default = parameter.name, parameter.default
        if isinstance(default, str) or (name in given and default is parameter.empty):
            words = sorted(_words_for(name, known) - {default, ONLY_FOR_OUTPUTS})
            yield from ((name, word) for word in words)
        elif name in given:
            continue
        elif default is False:
            yield name, True
        elif type(default) in (int, float) and default == 0:  # such as dropout, or momentum
            yield name, 0.2
        elif type(default) is float and default == 1:
            yield name, 0.8


def _words_for(name: str, known: Facts) -> set[str]:
    """What the parameter is compared with, also once it is an attribute. If it is a key, any word may be tried."""
    triples = [each for code in known.codes for each in _triples(list(dis.get_instructions(code)))]
    names = {name} | {c.argval for a, _, c in triples if name in _loaded(a) and c.opname == "STORE_ATTR"}
    names |= {b.argval for a, b, _ in triples if name in _loaded(a) and b.opname == "STORE_ATTR"}
    words: set[str] = set()
    for a, b, c in (each for each in triples if names & _loaded(each[0])):
        if b.opname == "LOAD_CONST" and c.opname in ("COMPARE_OP", "CONTAINS_OP"):
            values = b.argval if isinstance(b.argval, tuple | frozenset) else [b.argval]
            words.update(value for value in values if isinstance(value, str))
        elif b.opname == "BINARY_SUBSCR" and a.opname != "LOAD_CONST":
            words.update(word for word in known.keys if word.isidentifier())
    return words


def _triples(code: list[dis.Instruction]) -> Iterator[tuple[dis.Instruction, dis.Instruction, dis.Instruction]]:
    return zip(code, code[1:], code[2:], strict=False)


def _loaded(instruction: dis.Instruction) -> set[str]:
    if not instruction.opname.startswith(LOADS):
        return set()
    return set(instruction.argval) if isinstance(instruction.argval, tuple) else {instruction.argval}
