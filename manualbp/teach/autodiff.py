"""The end of a lesson: the same gradient from one call of jax.grad, and three ways of getting it side by side."""

import numpy as np

from manualbp.teach.differences import EPSILON, central_differences
from manualbp.teach.notation import Line, Listing, Row, Step, gap, name, short
from manualbp.teach.numbers import Numbers
from manualbp.teach.source import jax_cost
from manualbp.verify.case import Case


def autodiff(n: Numbers) -> Step:
    words = (
        "JAX is given only the cost: (1), (2) and (6), with no δ and no g′. jax.grad records each operation of that "
        "forward pass, and then visits them last to first, applying the chain rule to each. That is the backward pass "
        "of the steps before, and it is where their JAX column comes from."
    )
    call = Listing("Its gradient", [Line(text, marked="jax.grad" in text) for text in grad_call(n.case)])
    return Step("autodiff", 0, "The same by autodiff", words, listings=[jax_cost(), call])


def grad_call(case: Case) -> list[str]:
    settings = f"hidden={case.hidden!r}, output={case.output!r}, loss={case.loss!r}".replace("'", '"')
    imports = ["import jax", "from manualbp_reference import cost", "", 'jax.config.update("jax_enable_x64", True)']
    if case.sample_weight is None:
        return [*imports, f"gradients = jax.grad(cost)(thetas, X, Y, lam, {settings})"]
    return [
        *imports,
        "",
        "def weighted_cost(thetas):",
        f"    each = jax.vmap(lambda x, y: cost(thetas, x, y, lam / w.sum(), {settings}))",
        "    return (w * each(X, Y)).sum() / w.sum()",
        "",
        "gradients = jax.grad(weighted_cost)(thetas)",
    ]


def three_gradients(n: Numbers) -> Step:
    nudged = central_differences(n.cost_at, n.case.thetas, EPSILON)
    rows = [
        Row(name("∂J/∂Θ", l, i + 1, j), "", tuple(gradient.item(i, j) for gradient in three))
        for l, three in enumerate(zip(n.hand.gradients, n.jax.gradients, nudged, strict=True), start=1)
        for i, j in np.ndindex(three[0].shape)
    ]
    values = np.array([row.values for row in rows])
    by_hand, _, by_differences = map(gap, np.abs(values - values[:, 1:2]).max(axis=0))
    words = (
        "A central difference needs no calculus: it nudges one weight at a time, and takes "
        f"(J(Θ+ε)−J(Θ−ε))/2ε, here with ε = {short(EPSILON)}. It is a check, and too slow to train with."
    )
    facts = [
        ("By hand", f"Costs a derivation, then 1 pass forward and 1 back. Differs from autodiff by {by_hand} at most."),
        ("By autodiff", "Costs 1 pass forward, a record of it, and 1 pass back. Errs by rounding alone."),
        (
            "By differences",
            f"Costs {2 * len(rows):,} passes forward, 2 for each weight. "
            f"Differs from autodiff by {by_differences} at most.",
        ),
    ]
    columns = ("by hand", "autodiff", "differences")
    return Step("comparison", 0, "Three gradients", words, rows=rows, facts=facts, columns=columns, decimals=12)
