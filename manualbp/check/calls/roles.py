"""What each parameter of a function is for. Its name is tried first, and then its place in a known signature."""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum, auto
from inspect import Parameter
from typing import NamedTuple


class Role(StrEnum):
    WEIGHTS = auto()  # all of them, in one argument
    MATRIX = auto()  # one layer's
    BIASES = auto()
    BIAS = auto()
    X = auto()
    Y = auto()
    ONE_HOT = auto()  # beside Y
    PAIRS = auto()  # a list of (x, y)
    LAMBDA = auto()
    MAYBE_LAMBDA = auto()  # it stands where λ would. If it changes nothing, it was something else
    RATE = auto()
    EPOCHS = auto()
    KEEP = auto()  # the share of units that dropout keeps
    SIZES = auto()
    INPUTS = auto()
    HIDDEN = auto()
    OUTPUTS = auto()
    COUNT = auto()  # of examples
    WHOLE_SET = auto()  # the count of all the data, of which the call gets a batch
    OUTPUT = auto()  # this and the next two come from a forward pass that is run first
    CACHE = auto()
    RESULT = auto()
    GRADIENTS = auto()  # from a backward pass that is run first
    ACTIVATION = auto()
    SWITCH = auto()  # that turns the penalty on
    NUMBER = auto()  # any will do


class Slot(NamedTuple):
    role: Role
    number: int = 0  # of the layer, or of the forward pass's result


Slots = dict[str, Slot]  # by parameter; "*0", "*1", … are the items of *args
Signature = Sequence[Role]

# Tried in order. A stem of one or two letters must be a whole word of the name, and one of three must begin a word.
STEMS = {
    Role.EPOCHS: "epoch iter steps",
    Role.KEEP: "keep",
    Role.LAMBDA: "lam lmb lmd lbd λ reg l2 decay penalty",
    Role.RATE: "rate lr eta alpha",
    Role.HIDDEN: "hidden hid",
    Role.ONE_HOT: "hot",
    Role.CACHE: "cache activations",
    Role.ACTIVATION: "activ",
    Role.GRADIENTS: "grad",
    Role.SIZES: "sizes dims layers layout",
    Role.WEIGHTS: "param theta weight w model",
    Role.BIASES: "bias b",
    Role.OUTPUT: "pred hat prob h a al",
    Role.Y: "y label target",
    Role.X: "x input feature",
    Role.PAIRS: "batch data",
    Role.COUNT: "m",
}
A_SIZE = "size dim unit node neuron count num n layer"
SIZE_OF = {
    Role.HIDDEN: "hid h",
    Role.INPUTS: "input in feature x",
    Role.OUTPUTS: "out label class y",
    Role.COUNT: "sample example batch",
}
ONE_LAYER = {Role.WEIGHTS: Role.MATRIX, Role.BIASES: Role.BIAS}
REPEATED = {Role.MATRIX, Role.BIAS, Role.HIDDEN, Role.NUMBER}
HOLD_WEIGHTS = {Role.WEIGHTS, Role.MATRIX}
OF_THE_DATA = {Role.X, Role.Y, Role.ONE_HOT, Role.PAIRS}
OF_A_TRAINING = {Role.EPOCHS, Role.GRADIENTS, Role.NUMBER}  # or of a function that only applies a gradient
FROM_FORWARD = {Role.OUTPUT, Role.CACHE, Role.RESULT}


def mentions(name: str, stems: str) -> bool:
    words = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    for stem in stems.split():
        if (len(stem) > 3 or stem == "l2") and stem in name.lower():
            return True
        if any(word == stem or (len(stem) == 3 and word.startswith(stem)) for word in words):
            return True
    return False


def slot_of(name: str) -> Slot | None:
    """What the name alone suggests."""
    role = next((role for role, stems in STEMS.items() if mentions(name, stems)), None)
    if mentions(name, A_SIZE) and role not in (Role.EPOCHS, Role.LAMBDA, Role.ACTIVATION):
        role = next((size for size, stems in SIZE_OF.items() if mentions(name, stems)), role)
    digits = re.findall(r"\d+", name)
    if digits and re.fullmatch(r"[tT]\d", name):
        role = Role.WEIGHTS
    if digits and role in ONE_LAYER:
        return Slot(ONE_LAYER[role], int(digits[-1]))
    return Slot(role) if role else None


def assignments(
    parameters: Sequence[Parameter], signatures: Sequence[Signature], results: Sequence[str] = (), *, by_name: bool
) -> Iterator[Slots]:
    """For each signature, the roles that the names leave open are given to the other parameters, in order.

    `results` names those of a forward pass that is run first.
    """
    plain = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    is_starred = any(each.kind == each.VAR_POSITIONAL for each in parameters)
    named = _named(plain, results) if by_name else {}
    seen: list[Slots] = []
    for signature in signatures:
        missing = _missing(signature, named)
        slots = dict(named)
        for parameter in (each for each in plain if each.name not in named):
            if parameter.default is parameter.empty or (missing and _may_take(parameter, missing[0])):
                slots[parameter.name] = Slot(missing.pop(0) if missing else Role.NUMBER)
        if is_starred:
            slots |= {f"*{i}": Slot(role) for i, role in enumerate(missing)}
        order = [*(each.name for each in plain if each.name in slots), *(name for name in slots if name[0] == "*")]
        if (numbered := _numbered({name: slots[name] for name in order})) not in seen:
            seen.append(numbered)
            yield numbered


def _named(parameters: Sequence[Parameter], results: Sequence[str]) -> Slots:
    found: Slots = {}
    for parameter in parameters:
        slot = _suggested(parameter, [name.lower() for name in results])
        if slot is None:
            continue
        if slot not in found.values() or slot.role in REPEATED:
            found[parameter.name] = slot
        elif slot.role == Role.Y and parameter.default is parameter.empty:
            found[parameter.name] = Slot(Role.ONE_HOT)
    roles = {slot.role for slot in found.values()}
    meant = {}
    if roles & {Role.Y, Role.ONE_HOT} and Role.X not in roles:  # beside labels, `data` is X
        meant[Role.PAIRS] = Role.X
    if Role.Y not in roles:  # with no other labels, `one_hot` is Y
        meant[Role.ONE_HOT] = Role.Y
    return {name: slot._replace(role=meant.get(slot.role, slot.role)) for name, slot in found.items()}


def _suggested(parameter: Parameter, results: list[str]) -> Slot | None:
    """By its name, unless its default is of another sort."""
    slot, name = slot_of(parameter.name), parameter.name.lower()
    role = slot.role if slot else None
    if name in results and role not in (Role.X, Role.Y):
        return Slot(Role.RESULT, results.index(name))
    if isinstance(parameter.default, bool):
        return Slot(Role.SWITCH) if role == Role.LAMBDA else None
    if role and parameter.default is not parameter.empty and not _may_take(parameter, role):
        return None
    return slot


def _may_take(parameter: Parameter, role: Role) -> bool:
    """Whether a value for this role is of the same sort as the parameter's default."""
    default = parameter.default
    if isinstance(default, bool | str) or callable(default):
        return role == Role.ACTIVATION and isinstance(default, str)
    if isinstance(default, int | float):
        sizes = (Role.INPUTS, Role.HIDDEN, Role.OUTPUTS, Role.COUNT, Role.EPOCHS)
        return role in (Role.LAMBDA, Role.MAYBE_LAMBDA, Role.RATE, Role.KEEP) or (
            role in sizes and type(default) is int
        )
    if isinstance(default, list | tuple):
        return role in (Role.SIZES, Role.HIDDEN)
    return role in (Role.X, Role.Y, Role.LAMBDA)


def _missing(signature: Signature, named: Slots) -> list[Role]:
    missing = list(signature)
    for slot in named.values():
        role = Role.MAYBE_LAMBDA if slot.role == Role.LAMBDA else slot.role
        if role in missing:
            missing.remove(role)
    return missing


def _numbered(slots: Slots) -> Slots:
    """Layers count from 0, in the order of the numbers in the names, or else of the parameters."""
    numbered = dict(slots)
    for role in (Role.MATRIX, Role.BIAS, Role.HIDDEN):
        names = sorted((name for name in slots if slots[name].role == role), key=lambda name: slots[name].number)
        numbered |= {name: Slot(role, number) for number, name in enumerate(names)}
    return numbered
