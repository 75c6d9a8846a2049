"""Find the fewest mistakes whose replay gives someone's numbers.

The cost and the gradient are searched apart, each first at λ = 0 and then for what λ adds. A set of changes is found
on the first probe, and stands only if it reproduces all the others too.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

import numpy as np

from manualbp.arrays import Array
from manualbp.mistakes import recipe
from manualbp.mistakes.catalogue import CATALOGUE
from manualbp.mistakes.families.penalty import PENALTY_MISSING, PENALTY_SKIPS_LAYER
from manualbp.mistakes.recipe import SCOPES, Change, Pass

CLOSE = 2e-4  # of a layer's largest entry: room for float32, or a guard in a logarithm, beside a real mistake
EXACTLY = 1e-9  # for an error that is itself slighter than that
LARGE = 200_000  # rows × weights, above which three mistakes in one term are not searched for

COST_STEPS = {"positive_term", "negative_term", "log_unit"}
SHARED_STEPS = {"sign", "examples", "divisor"}
PENALTY_STEPS = {"penalised", "penalty_divisor", "penalty_factor", "penalty_sign"}
ABSENCES = {PENALTY_MISSING.id, PENALTY_SKIPS_LAYER.id}
OUTPUT_STEPS = {"sign", "through_output", "output_slope"}
HIDDEN_STEPS = {"send_back", "slope", "rescale"}

Changes = tuple[Change, ...]


@dataclass(frozen=True, eq=False)
class Seen:
    """What the code gave on one probe: a matrix for each layer, or the cost as a list of one."""

    p: Pass
    plain: list[Array]  # at λ = 0
    penalised: list[Array] | None  # at the pass's λ, if the code takes one


@dataclass(frozen=True)
class Diagnosis:
    """The changes that reproduce each term: none if it is right, and None if nothing in the catalogue does."""

    data_term: Changes | None
    penalty: Changes | None

    @property
    def changes(self) -> Changes:
        return (*(self.data_term or ()), *(self.penalty or ()))

    @property
    def complete(self) -> bool:
        return self.data_term is not None and self.penalty is not None


def diagnose(part: str, seen: Sequence[Seen], close: float = CLOSE) -> Diagnosis:
    """`part` is "cost" or "gradient"."""
    # A wrong set of changes fails soonest on a probe that shows the fault.
    seen = sorted(seen, key=lambda each: alike(replay(part, replace(each.p, lam=0.0)), each.plain, close))
    depths = frozenset(len(each.p.thetas) for each in seen)
    plain = [replace(each.p, lam=0.0) for each in seen]
    most = 3 if len(plain[0].y) * sum(theta.size for theta in plain[0].thetas) < LARGE else 2

    def fits_data(changes: Changes) -> bool:
        return all(alike(replay(part, p, changes), each.plain, close) for p, each in zip(plain, seen, strict=True))

    @cache
    def fits_output_layer(changes: Changes) -> bool:
        return alike(replay(part, plain[0], changes, output_only=True), seen[0].plain[-1:], close)

    def fits_penalty(changes: Changes) -> bool:
        for p, each in zip(plain, seen, strict=True):
            base, total = replay(part, p, changes), replay(part, each.p, changes)
            if each.penalised is not None and not (
                base
                and alike([t - b + g for t, b, g in zip(total, base, each.plain, strict=True)], each.penalised, close)
            ):
                return False
        return True

    def data_sets(size: int) -> Iterator[Changes]:
        """Most changes show in the output layer, which is quick to replay. Only sets that fit it go further."""
        early = _pool(part, False, depths)
        late = tuple(c for c in early if set(c.steps) <= HIDDEN_STEPS or not _reaches_output(c, plain[0]))
        early = tuple(c for c in early if c not in late)
        for count in range(size + 1):
            for first in filter(fits_output_layer, _sets(early, count, scoped=size < 3)):
                yield from (first + rest for rest in _sets(late, size - count, scoped=size < 3))

    best = Diagnosis(None, None)
    data_terms: list[Changes | None] = [*_fewest(data_sets, fits_data, most)]
    for data_term in data_terms or [None]:
        base = data_term or ()

        def penalty_sets(size: int, base: Changes = base) -> Iterator[Changes]:
            return (base + rest for rest in _sets(_pool(part, True, depths), size, scoped=size < 3))

        found = _fewest(penalty_sets, fits_penalty, most)
        if data_term is None:  # a penalty that seems absent may be there with a λ of its own, spoiling the data term
            found = [changes for changes in found if not any(change.id in ABSENCES for change in changes)]
        this = Diagnosis(data_term, found[0][len(base) :] if found else None)
        if best.data_term is None or _rank(this) < _rank(best):
            best = this
    return best


@np.errstate(all="ignore")
def replay(part: str, p: Pass, changes: Changes = (), *, output_only: bool = False) -> list[Array]:
    """The recipe's numbers with these changes, or an empty list if they do not fit the shapes."""
    try:
        if part == "cost":
            return [np.asarray(sum(recipe.cost_terms(p, changes)))]
        return [next(recipe.backward(p, changes)).gradient] if output_only else recipe.gradients(p, changes)
    except ValueError:
        return []


@np.errstate(all="ignore")
def alike(these: Sequence[Array], those: Sequence[Array], close: float = CLOSE) -> bool:
    if len(these) != len(those):
        return False
    floor = 1e-13 * max(np.abs(each).max() for each in those)  # for a layer that a mistake has all but wiped out
    return all(
        a.shape == b.shape and np.abs(a - b).max() <= close * np.abs(a).max() + floor < np.inf
        for a, b in zip(these, those, strict=True)
    )


def _fewest(sets: Callable[[int], Iterator[Changes]], fits: Callable[[Changes], bool], most: int) -> list[Changes]:
    for size in range(most + 1):
        if found := [changes for changes in sets(size) if _compatible(changes) and fits(changes)]:
            return sorted(found, key=_order)[:8]
    return []


def _order(changes: Changes) -> tuple[int, int, list[int]]:
    """Of sets that give the same numbers, the plainest: fewest names, none confined to a layer, first listed."""
    ids = {change.id for change in changes}
    confined = sum(bool(c.scope) and CATALOGUE[c.id].layers == "any" for c in changes)
    return len(ids), confined, sorted(map(list(CATALOGUE).index, ids))


def _rank(diagnosis: Diagnosis) -> tuple[bool, tuple[int, int, list[int]]]:
    return not diagnosis.complete, _order(diagnosis.changes)


def _sets(pool: Changes, size: int, *, scoped: bool) -> Iterator[Changes]:
    return filter(_compatible, combinations(pool if scoped else [c for c in pool if not c.scope], size))


def _compatible(changes: Changes) -> bool:
    """Two changes cannot replace the same step, unless each keeps to layers of its own."""
    return all(
        a.steps.keys().isdisjoint(b.steps) or (a.scope and b.scope and a.scope != b.scope)
        for a, b in combinations(changes, 2)
    )


def _reaches_output(change: Change, p: Pass) -> bool:
    return SCOPES[change.scope](len(p.thetas) - 1, len(p.thetas))


@cache
def _pool(part: str, penalty: bool, depths: frozenset[int]) -> Changes:
    """Every change to this term, in every choice of layers that networks of these depths can tell apart."""
    distinct: dict[tuple[bool, ...], str] = {}
    for scope, touches in SCOPES.items():
        if any(pattern := tuple(touches(l, depth) for depth in sorted(depths) for l in range(depth))) or not scope:
            distinct.setdefault(pattern, scope)
    return tuple(
        change
        for change in changes_to(part, list(distinct.values()))
        if (change.steps.keys() <= PENALTY_STEPS) == penalty
    )


def changes_to(part: str, scopes: Sequence[str]) -> Iterator[Change]:
    """The catalogue's changes to the cost or to the gradient, each for those of `scopes` that make sense for it."""
    for mistake in (each for each in CATALOGUE.values() if part in each.parts):
        for steps in mistake.variants:
            used = steps.keys()
            is_possible = used <= COST_STEPS | SHARED_STEPS | PENALTY_STEPS if part == "cost" else not used & COST_STEPS
            happens_once = used & OUTPUT_STEPS or (part == "cost" and used - PENALTY_STEPS)
            for scope in scopes if is_possible else ():
                is_allowed = not happens_once and mistake.layers != "all" if scope else mistake.layers != "some"
                if is_allowed:
                    yield Change(mistake.id, steps, scope)
