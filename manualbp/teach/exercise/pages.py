"""The question page and the worked solution of one case."""

import hashlib
import re
from typing import Any

import numpy as np

from manualbp.activations import Sigmoid, Softmax, Unit, built_in
from manualbp.mistakes.catalogue import CATALOGUE
from manualbp.mistakes.recipe import Change, Pass
from manualbp.teach import formulas
from manualbp.teach.exercise.blanks import Blank, Sheet, mistaken_sheets
from manualbp.teach.exercise.rounding import allowance
from manualbp.teach.figures import draw_network
from manualbp.teach.numbers import Numbers
from manualbp.teach.templates import render
from manualbp.teach.walk import activation_name, given_matrices, settings, walk
from manualbp.verify.case import Case

OPERATORS = str.maketrans({"×": "*", "−": "-", "²": " ** 2"})
KEY_TAG = b'<script id="key"'  # as question.html writes it
MEAN_STEPS = {"examples", "divisor", "penalty_divisor"}  # of the recipe


def question(n: Numbers, title: str, paper: bool) -> str:
    scripts = [_script(unit) for unit in n.case.network.activations]
    fingerprint = hashlib.sha256(f"{title} {paper} {n.case.to_json()}".encode()).hexdigest()[:16]
    key = None if paper else _key(n)
    return render("question.html", title=title, key=key, scripts=scripts, fingerprint=fingerprint, **_task(n.case))


def holds_answers(page: bytes) -> bool:
    """Whether this is a question page that marks itself."""
    return KEY_TAG in page


def solution(n: Numbers, title: str) -> str:
    sheet = _right(n)
    answers = dict(zip(sheet.blanks(), sheet.flat(), strict=True))
    steps = [step for step in walk(n) if step.rows]
    return render("solution.html", title=f"{title}: the solution", answers=answers, steps=steps, **_task(n.case))


def _task(case: Case) -> dict[str, Any]:
    """What both pages are given. None of it is an answer."""
    units = dict.fromkeys(case.network.activations)  # each kind once
    return {
        "case": case,
        "settings": settings(case),
        "given": given_matrices(case),
        "activations": [(activation_name(unit), formulas.activation(unit), formulas.symbols(unit)) for unit in units],
        "loss": formulas.loss(case),
        "drawing": draw_network(case),
        "Blank": Blank,
    }


def _script(unit: Unit) -> str:
    """An activation's formulas in JavaScript. z and a become calls, which fetch a student's answer if it is needed."""

    def function(formula: str | tuple[str, str]) -> str:
        text = formula if isinstance(formula, str) else f"z > 0 ? {formula[0]} : {formula[1]}"
        return "(z, a) => " + re.sub(r"\b[za]\b", r"\g<0>()", text.translate(OPERATORS))

    if unit == Softmax():
        return "SOFTMAX"
    g, g_prime, _ = built_in(unit).formulas()
    is_sigmoid = str(isinstance(unit, Sigmoid)).lower()
    return f"{{ g: {function(g)}, slope: {function(g_prime)}, isSigmoid: {is_sigmoid} }}"


def _right(n: Numbers) -> Sheet:
    return Sheet(n.jax.z, n.jax.a, n.jax.delta, n.jax.gradients)


def _can_apply(change: Change, p: Pass) -> bool:
    """Nothing is unrolled on paper, and with one example nothing is averaged."""
    return "written" not in change.steps and (len(p.y) > 1 or not MEAN_STEPS & change.steps.keys())


def _key(n: Numbers) -> dict[str, Any]:
    """All that marking.js needs. A mistake lists only the blanks that it changes."""
    p, sheet = Pass.of(n.case), _right(n)
    blanks, values, allowed = list(sheet.blanks()), sheet.flat(), allowance(p, sheet).flat()
    mistakes = [
        {"id": change.id, "gives": {blanks[k].id: round(wrong[k], 6) for k in changed}}
        for change, wrong in mistaken_sheets(p)
        if _can_apply(change, p) and len(changed := np.flatnonzero(np.abs(wrong - values) > allowed))
    ]
    return {
        "case": n.case.to_dict(),
        "blanks": {
            blank.id: {"name": blank.name, "example": blank.example, "value": value, "allowed": error}
            for blank, value, error in zip(blanks, values.tolist(), allowed.tolist(), strict=True)
        },
        "mistakes": mistakes,
        "descriptions": {each["id"]: CATALOGUE[str(each["id"])].what for each in mistakes},
    }
