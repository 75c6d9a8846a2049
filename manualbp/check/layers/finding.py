"""Which layers a file holds: pairs of functions, losses with their gradient, objects, and engines' operations."""

import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from manualbp.check.layers.names import BACKWARD, FORWARD, GRADIENT, LOSS, is_like
from manualbp.check.source.code import facts, is_users_function, returned_names
from manualbp.check.source.definitions import Deferred

OPERATORS = r"__(r?(add|sub|mul|truediv|pow|matmul)|neg|abs|getitem)__"
NO_OPERATION = rf"_.*|.*({BACKWARD}|grad|detach|copy|clone|zero|item|numpy|topo|draw|print|argm|_like).*"
OF_MANY = r"(?s)\bfor [\w, ]*?(\w+) in .*(\b\1|\])\._?back"  # the backward pass of a list of layers
APPLIES = "call|loss|apply|activate|evaluate|compute"  # other names of a forward pass
TRAVERSAL = ""  # in the place of an operation: a small graph with a shared node


@dataclass(frozen=True)
class Layer:
    name: str  # as in the file
    forward: str
    backward: str = ""
    owner: str = ""  # the class, if they are methods
    is_operation: bool = False  # of an engine, which `owner` is
    is_optional: bool = False  # if it cannot be run it is no layer: a base class, say
    takes_gradient: bool = True  # if not, it is a loss, a slope or a whole network


def layers_in(namespace: Mapping[str, Any], own: Sequence[str], text: str) -> list[Layer]:
    classes = {name: namespace[name] for name in own if isinstance(namespace.get(name), type)}
    functions = {name: namespace[name] for name in own if is_users_function(namespace.get(name))}
    engines = [name for name, cls in classes.items() if _is_engine(cls)]
    first = [name for name in engines if not any(classes[other] in classes[name].__mro__[1:] for other in engines)]
    operations = [each for name in first for each in _operations(name, classes, functions)]
    taken = {*engines, *(name for each in operations for name in (each.name, each.forward))}
    others = [
        _object(name, classes) if name in classes else _function(name, functions)
        for name in dict.fromkeys(own)
        if name not in taken and (name in classes or name in functions)
    ]
    others = [each for each in others if each and (each.forward or not operations)]  # an engine has helpers
    broken = [name for name in own if isinstance(namespace.get(name), Deferred) and _has_backward(name, text)]
    return [*operations, *filter(None, others), *(Layer(name, "") for name in broken)]


def _has_backward(name: str, text: str) -> bool:
    """For a definition that could not be run."""
    method = rf"(?m)^class {name}\b.*(\n(?!class ).*)*def _?({BACKWARD})"
    return bool(re.search(method, text) or _named(BACKWARD, [name]))


def text_of(*functions: Any) -> str:
    """Their source, and then that of the user's functions that they reach."""
    texts = []
    for code in [code for function in functions for code in facts(function).codes]:
        with suppress(OSError, SyntaxError):
            texts.append(inspect.getsource(code))
    return "\n".join(dict.fromkeys(texts))


def methods(cls: type) -> dict[str, Any]:
    members = {name: each for base in reversed(cls.__mro__) for name, each in vars(base).items()}
    every = {name: each for name, each in members.items() if not isinstance(each, Deferred)}
    plain = {name: getattr(each, "fget", getattr(each, "__func__", each)) for name, each in every.items()}
    return {name: each for name, each in plain.items() if is_users_function(each)}


def _named(pattern: str, names: Sequence[str]) -> str:
    """The shortest that has it as a word, and a public one if there is one."""
    found = [name for name in names if re.search(rf"(^|_)({pattern})($|_|pass|prop)", name, re.IGNORECASE)]
    return min(found, key=lambda name: (name.startswith("_"), len(name)), default="")


def _function(name: str, functions: Mapping[str, Any]) -> Layer | None:
    """`conv_backward_fast` goes with `conv_forward_fast`, or else with `conv_forward` or `conv`."""
    if match := re.fullmatch(rf"(.*?)(?:{BACKWARD})((?:_|(?-i:[A-Z])).*)?", name, re.IGNORECASE):
        start, end = re.escape(match[1]), re.escape(match[2] or "")
        bare = (match[1] or match[2] or "").strip("_")
        for pattern in (f"{start}({FORWARD}){end}", f"{start}({FORWARD})", re.escape(bare)):
            if forward := next((each for each in functions if is_like(pattern, each) and each != name), None):
                return Layer(name, forward, name, takes_gradient=_takes_gradient(functions[name]))
        return Layer(name, "", name, is_optional=not is_like(rf"(\w*_)?({BACKWARD})(?<!back)(_\w*)?", name))
    first, *rest = returned_names(functions[name]) or [""]
    is_loss = is_like(LOSS, first or name) and any(is_like(GRADIENT, each) or not each for each in rest[:1])
    return Layer(name, name, is_optional=not is_like(LOSS, name), takes_gradient=False) if is_loss else None


def _object(name: str, classes: Mapping[str, type]) -> Layer | None:
    """Where no name tells, two methods beside the constructor are the two passes, if the second takes a gradient."""
    own = methods(classes[name])
    public = [each for each in own if not each.startswith("_") or each == "__call__"]
    public = [each for each in public if not isinstance(getattr(classes[name], each), property)]
    backward = _named(BACKWARD, list(own)) or _named("grad|gradient|derivative|deriv|prime|vjp", public)
    if not backward and len(public) == 2 and _takes_gradient(own[public[1]]):
        backward = public[1]
    if not backward or re.search(OF_MANY, text_of(own[backward])):
        return None  # a list of layers is no layer itself
    others = [each for each in public if each != backward and set(_arguments(own[each])) - {"self"}]
    forward = _named(FORWARD, public) or _named(APPLIES, others) or (others[0] if len(others) == 1 else "")
    is_base = any(classes[name] in each.__mro__[1:] for each in classes.values())
    is_optional = is_base or not _named(BACKWARD, [backward])
    return Layer(name, forward, backward, name, is_optional=is_optional, takes_gradient=_takes_gradient(own[backward]))


def _takes_gradient(function: Any) -> bool:
    return any(is_like(GRADIENT, each) for each in _arguments(function))


def _arguments(function: Any) -> list[str]:
    return list(inspect.signature(function).parameters)


def _is_engine(cls: type) -> bool:
    """Its values can be added and multiplied."""
    return hasattr(cls, "__add__") and hasattr(cls, "__mul__") and bool(_named(BACKWARD, list(methods(cls))))


def _is_backward(name: str) -> bool:
    return is_like(f"_?({BACKWARD})", name)


def _operations(engine: str, classes: Mapping[str, type], functions: Mapping[str, Any]) -> Iterator[Layer]:
    """An operation that has a class of its own goes by that name."""
    own = methods(classes[engine])
    backward = _named(BACKWARD, list(own))
    rules = {name for name, cls in classes.items() if not _is_engine(cls) and any(map(_is_backward, methods(cls)))}
    outside = {name: each for name, each in functions.items() if {engine, *rules} & set(each.__code__.co_names)}
    named = set()
    for name, function in (own | {name: each for name, each in outside.items() if name not in own}).items():
        is_alias = function.__name__ != name and own.get(function.__name__) is function
        is_method = name in own and _arguments(function)[:1] not in (["cls"], [])
        if is_like(OPERATORS, name) or (not is_like(NO_OPERATION, name) and (is_method or name in outside)):
            rule = [each for each in function.__code__.co_names if each in rules and each not in named]
            named.update(rule[:1])
            makes_values = is_method and ({engine, *rules} & set(function.__code__.co_names) or name.startswith("__"))
            if not is_alias:
                yield Layer([*rule, name][0], name, backward, engine, is_operation=True, is_optional=not makes_values)
    yield Layer(backward, TRAVERSAL, backward, engine, is_operation=True)
