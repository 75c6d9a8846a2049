"""Guess a layer's arguments. Each has a few candidates, and the search follows whichever gets further into the code."""

import inspect
import re
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from math import prod
from typing import Any

import numpy as np

from manualbp.check.layers.names import BIASES, RATE, TARGET, TRAINING, WEIGHTS, is_like
from manualbp.check.layers.trial import drawn
from manualbp.check.source.code import is_users

Shape = tuple[int, ...]
Guess = dict[str, Any]  # a value for each argument, and for each key of one that is a dict: `conv_param.stride`
Candidates = dict[str, list[Any]]

N, D, M, T, C = 4, 6, 3, 5, 4  # examples, features, outputs, time steps and channels. Images come in twos
MAX_TRIES, SPARE_ROUNDS = 200, 2  # for one shape of the data
DEFAULT = "(its default)"
CLASSES = "classes:axis"  # in a guess, beside the arguments
# An option's name; the values to try; and other values, at which the layer must be right too.
OPTIONS: list[tuple[str, list[Any], list[Any]]] = [
    (r"\w*strides?\w*|s", [1, (1, 1)], [2, (2, 2), 1, (1, 1)]),
    (r"\w*pad\w*", [1, 0, (1, 1), "same"], [1, (1, 1), "same"]),
    (r"dilation", [1], [2]),
    (r"ax[ie]s\d?|dim\d?", [1], [0, 1, -1, (0, 1)]),
    (r"keepdims?", [False], [True]),
    (r"mode|phase", ["train"], []),
    (TRAINING, [True], []),
    (rf"{RATE}|p|\w*(prob|ratio|rate|keep|drop)(?!s)\w*|reg\w*|lam\w*", [0.4], []),
    (r"alpha|\w*slope|leak\w*|momentum|temperature|scale|margin", [0.3], []),
    (r"eps\w*", [1e-5], []),
    (r"seed|g|\w*groups", [2], []),
    (r"(kernel|filter|pool\w*|window|k|f|field)_?(size|shape|h\w*|w\w*|dim|len\w*)|[kf][hw]?|size", [3, (3, 3)], []),
    (r"batch_?size|n(um)?_(samples|examples)", [N, 2], []),
    (r"name", ["layer"], []),
]
SYMBOLS = {"N|m|B|batch.*|.*examples|.*samples": N, "D|C|n_x|d?_?in.*": D, "M|H|F|n_a|d?_?out.*": M, "T|T_x": T}


@dataclass(frozen=True)
class Draw:
    """A random array."""

    shape: Shape
    kind: str = "real"  # or positive, negative, probabilities, softmax, sigmoid, tied, labels, one-hot, binary

    def __str__(self) -> str:
        return f"{self.shape or ''} {self.kind}".removesuffix(" real").strip()

    def made(self, random: np.random.Generator, axis: int) -> Any:
        """`axis` is that of the classes."""
        shape = self.shape
        if self.kind == "labels":  # fewer than there are entries, so some repeat
            return random.permutation(np.arange(prod(shape)) % M).reshape(shape)
        if self.kind == "binary":
            return random.permutation(np.arange(prod(shape)) % 2.0).reshape(shape)
        if self.kind == "negative":
            return -drawn(random, shape, is_positive=True)
        if self.kind == "tied":
            return random.choice([0.7, 1.3], shape)
        values = drawn(random, shape, is_positive=self.kind in ("positive", "probabilities", "one-hot"))
        if self.kind == "one-hot":
            return (values == values.max(axis, keepdims=True)).astype(float)
        return values / values.sum(axis, keepdims=True) if self.kind == "probabilities" else values


def data_shapes(name: str) -> tuple[list[Shape], list[Shape]]:
    """Those of a batch, and those of one example. All sizes differ, and a window fits at strides 1 and 2."""
    H, W = (6, 8) if "pool" in name.lower() else (5, 7)
    images, flat = [(2, C, H, W), (2, H, W, C), (2, C, H, H), (2, H, H, C)], [(N, D), (D, N), (N, T, D), (N, C, W)]
    one_image, one_flat = [(C, H, W), (H, W, C), (H, W), (C, H, H)], [(D,), (D, 1), (1, D)]
    if re.search("conv|pool|spatial|2d|flat", name.lower()):
        return [*images, *flat], [*one_image, *one_flat, ()]
    return [*flat, *images[:2]], [*one_flat, *one_image[:2], ()]


def documented(text: str, names: Sequence[str], is_pool: bool) -> dict[str, Shape]:
    """The shapes that docstrings and comments give, as in `Wx: weights, of shape (D, 4H)`."""
    prose = "\n".join(re.findall(r"(?s)\"\"\".*?\"\"\"|'''.*?'''|#[^\n]*", text))
    listed = {}
    for name in names:
        key = re.escape(name.rpartition(".")[2])
        if match := re.search(rf"(?m)(?:^\W*|[,;.] |param | and ){key}\b[^()\n]*\(([\w .+*]+,[\w .+*,]*)\)", prose):
            listed[name] = [each.strip() for each in match[1].split(",") if each.strip()]
    symbols = dict(SYMBOLS)
    if any(len(each) == 4 for each in listed.values()):
        height, width = (6, 8) if is_pool else (5, 7)
        symbols = {"N|m|B|batch.*": 2, "HH|WW|f|[kKfF]_?[hHwW]?(?<!F)": 3, "H|n_H.*|h.*": height, "W|n_W.*|w.*": width}
        symbols |= {"C|n_C_prev": C} | SYMBOLS
    spare = count(7)

    def size(term: str) -> int:
        times, symbol = re.fullmatch(r"(\d*)[ *]*(.*)", term.strip()).groups()  # type: ignore[union-attr]
        known = next((size for pattern, size in symbols.items() if re.fullmatch(pattern, symbol)), 0 if symbol else 1)
        return int(times or 1) * (known or symbols.setdefault(re.escape(symbol), next(spare)))

    def shape(axes: list[str]) -> Shape:
        return (N, 2, D // 2) if "..." in axes else tuple(sum(map(size, axis.split("+"))) for axis in axes)

    return {name: shape(axes) for name, axes in listed.items()}


def arguments_of(function: Any, text: str) -> dict[str, Any]:
    """Each with its default. A dict that the code reads by keys is listed key by key."""
    found: dict[str, Any] = {}
    for name, each in inspect.signature(function).parameters.items():
        required = re.findall(rf"\b{name}\[['\"](\w+)['\"]\](?!\s*=[^=])", text)
        optional = re.findall(rf"\b{name}\.(?:get|setdefault)\(['\"](\w+)", text)
        if required or optional:
            found |= {f"{name}.{key}": DEFAULT for key in optional} | {f"{name}.{key}": each.empty for key in required}
        elif each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD) and name not in ("self", "cls"):
            found[name] = each.default
    return found


def option_values(name: str, default: Any, text: str, is_pool: bool) -> tuple[list[Any], list[Any]]:
    """The values to try, and to try as well. Both are empty if the name is no option's."""
    words = list(dict.fromkeys(re.findall(rf"\b{name.rpartition('.')[2]}\s*==\s*['\"](\w+)", text)))
    usual = ["tanh", "relu", None] if is_like(r"act(ivation)?(_?f\w*)?", name) else []
    first, others = next(((a, b) for pattern, a, b in OPTIONS if is_like(pattern, name)), (words or usual, words))
    if name.startswith("dim") and not re.search(rf"axis\s*=\s*[\w.]*{name}", text or f"axis={name}"):
        return [], []  # it is a size
    if is_pool and first in ([3, (3, 3)], [1, (1, 1)]):
        first = [2, (2, 2)]
    if is_pool and "pad" in name:
        first = [0, *first]
    if default is inspect.Parameter.empty:
        return first + words * (first != words), others
    hides_slips = is_like(rf"{RATE}|{TRAINING}|mode", name)
    return [*first, DEFAULT] if hides_slips else [DEFAULT, *first], others


def size_values(name: str, data: Shape, is_first: bool) -> list[Any]:
    """For a constructor's argument that is no known option."""
    ins = [D, C, prod(data[1:]), prod(data), *data[::-1]]
    if "shape" in name:
        return [data[1:], data, (D, M), (M, M), (D,)]
    is_input = is_like(r"(\w+_)?(n?in|input|prev|feat|chan|vocab|depth)\w*", name) and "out" not in name
    sizes = [*ins, M] if is_input or (is_first and "out" not in name and "filters" not in name) else [M, *ins]
    return list(dict.fromkeys([*sizes, 2]))


def array_values(name: str, data: Shape, is_first: bool, is_loss: bool) -> list[Draw]:
    if is_loss and is_like(TARGET, name) and not is_first:
        labels = (N,) if data == (D, N) else data[:-1][:1]
        rows = [Draw(data[:-1], "labels")] if len(data) > 2 else []
        likeliest = [Draw(data, "one-hot"), *rows, Draw(labels, "labels"), Draw(data, "binary")]
        return [*likeliest, Draw((M, N) if data == (D, N) else (N, M), "one-hot"), Draw((N, 1), "labels")]
    if is_like("mask", name):
        return [Draw(data[:-1], "binary"), Draw(data, "binary")]
    if is_like(WEIGHTS, name):
        shapes = [(D, M), (M, D), (M, M), (M, C, 3, 3), (3, 3, C, M), (D, 4 * M), (M, 4 * M), (M, M + D), (D + M, M)]
        return [Draw(shape) for shape in [*shapes, (D,), (M, 3, 3), (3, 3)]]
    if is_like(BIASES, name) and not is_first:
        shapes = [(M,), (D,), (M, 1), (D, 1), (4 * M,), (C,), (1, C, 1, 1), (1, 1, 1, M)]
        return [Draw(shape) for shape in [*shapes, *([data] if name == "b" and not data else [])]]
    if not is_first:
        targets = [Draw(data, "one-hot"), Draw((N, M), "one-hot")] * is_loss  # under a name that does not say so
        return [*(Draw(each) for each in dict.fromkeys([data, (N, M), (M, N), (D, M), (M, 1), (M,), (D,)])), *targets]
    kinds = ["real", "probabilities", "softmax", "sigmoid"] if is_loss else ["real", "positive"]
    return [*(Draw(data, kind) for kind in kinds if data or kind == "real"), Draw(data[:2], "labels")]


def search(candidates: Candidates, attempt: Callable[[Guess], object]) -> Guess | Exception:
    """The first guess that runs, or else the error of the one that got furthest. Each round changes one argument."""
    names = list(candidates)
    failed: dict[tuple[int, ...], Exception] = {}  # by the number of each argument's candidate
    near, changed = [(0,) * len(names)], set[tuple[int, ...]]()
    for _ in range(len(names) + SPARE_ROUNDS):
        for choice in sorted(set(near) - failed.keys(), key=lambda each: (sum(each), each[::-1])):
            guess = {name: candidates[name][i] for name, i in zip(names, choice, strict=True)}
            try:
                attempt(guess)
                return guess
            except Exception as error:
                failed[choice] = error
        if len(failed) > MAX_TRIES or len(failed) == len(changed):
            break
        changed.add(best := max(sorted(failed.keys() - changed), key=lambda each: (progress(failed[each]), -sum(each))))
        near = [(*best[:at], i, *best[at + 1 :]) for at, name in enumerate(names) for i in range(len(candidates[name]))]
    return max(failed.values(), key=progress)


def progress(error: BaseException) -> list[int]:
    """How far each call had got, from the outermost in: ours by its line, and the user's by its instruction."""
    frames = traceback.walk_tb(error.__traceback__)
    return [
        frame.f_lasti if is_users(frame.f_code.co_filename) else line
        for frame, line in frames
        if is_users(frame.f_code.co_filename) or frame.f_code.co_name.endswith("trial")
    ]


def described(guess: Mapping[str, Any]) -> str:
    shown = {name: value for name, value in guess.items() if isinstance(value, Draw | int | float | tuple | str)}
    given = [(name.removeprefix("new:"), value) for name, value in shown.items() if value != DEFAULT]
    words = [(name.rpartition(".")[2], value) for name, value in given if ":" not in name]
    return ", ".join(f"{name} {value}" if isinstance(value, Draw) else f"{name}={value!r}" for name, value in words)
