"""Say where an error lies, and by what factor, when no mistake in the catalogue gives it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from manualbp.arrays import Array
from manualbp.mistakes.diagnosis import Changes, Seen, replay


@np.errstate(all="ignore")
def locate(part: str, term: str, seen: Sequence[Seen], known: Changes, close: float) -> list[str]:
    """A sentence for each place in which the data term, or the penalty, is off by more than `close`."""
    depth = len(seen[0].plain)
    pairs = []
    for each in seen:
        base = replay(part, replace(each.p, lam=0.0), known)
        if term == "data term":
            pairs.append((each.plain, base, base))
        elif each.penalised is not None:
            total = replay(part, each.p, known)
            pairs.append((_minus(each.penalised, each.plain), _minus(total, base), total))
    pairs = [pair for pair in pairs if len(pair[0]) == len(pair[1]) == depth]

    def how(l: int, columns: slice) -> str:
        got, wanted = (np.concatenate([np.atleast_2d(p[i][l])[:, columns] for p in pairs], axis=None) for i in (0, 1))
        return _difference(got, wanted, close * max(np.abs(pair[2][l]).max() for pair in pairs))

    if part == "cost":
        return [f"The cost's {term} {how(0, slice(None)) or 'is off on some networks'}."]
    places = {}
    for l in range(depth):
        whole, biases, weights = (how(l, columns) for columns in (slice(None), slice(1), slice(1, None)))
        if biases and weights and ("times" in whole or "times" not in biases + weights):
            places[f"layer {l + 1}"] = whole
        else:
            places |= {f"the biases of layer {l + 1}": biases, f"the weights of layer {l + 1}": weights}
    sentences = [f"In {place}, the gradient's {term} {text}." for place, text in places.items() if text]
    return sentences or [f"The gradient's {term} is off on some networks."]


@np.errstate(all="ignore")
def constant_factor(got: Array, wanted: Array, within: float) -> float | None:
    """The c for which got = c · wanted, if there is one."""
    factor = float(np.vdot(got, wanted) / np.vdot(wanted, wanted))
    return factor if np.abs(got - factor * wanted).max() <= within * np.abs(got).max() < np.inf else None


def _minus(these: Sequence[Array], those: Sequence[Array]) -> list[Array]:
    return [a - b for a, b in zip(these, those, strict=True)]


def _difference(got: Array, wanted: Array, allowed: float) -> str:
    if not np.isfinite(got).all():
        return "is NaN or infinite"
    error = np.abs(got - wanted).max()
    if error <= allowed:
        return ""
    if not got.any():
        return "is zero"
    if not wanted.any():
        return "should be zero, and is not"
    share = error / np.abs(wanted).max()
    if (factor := constant_factor(got, wanted, min(1e-5, share / 100))) is not None:
        return f"is {factor:.{max(5, 2 - int(np.log10(share)))}g} times what it should be"
    return (
        f"is off by up to {100 * share:.2g}%, and by no constant factor"
        if share < 0.99
        else "is far off, and by no constant factor"
    )
