"""How each activation and loss is written, as a formula and with its numbers put in. The values come from elsewhere."""

import re

from manualbp.activations import Sigmoid, Softmax, Unit, built_in
from manualbp.arrays import Array
from manualbp.teach.notation import Equation, factor, short, total
from manualbp.verify.case import Case

LOSSES = {
    "sigmoid": Equation("loss = −Σ [y ln h + (1 − y) ln(1 − h)]", 3),
    "softmax": Equation("loss = −Σ y ln h", 4),
    "squared_error": Equation("loss = (1/2) Σ (h − y)²", 5),
}


def activation(unit: Unit) -> Equation:
    return Equation(f"g(z) = {_in_symbols(built_in(unit).formulas().g)}")


def activation_of(unit: Unit, z: Array, i: int) -> str:
    if unit == Softmax():
        return f"exp({short(z[i])}) / ({total(f'exp({short(each)})' for each in z)})"
    return _in_numbers(built_in(unit).formulas().g, z=z[i])


def derivative(unit: Unit) -> Equation:
    number = 7 if isinstance(unit, Sigmoid) else None
    return Equation(f"g′(z) = {_in_symbols(built_in(unit).formulas().g_prime)}", number)


def derivative_of(unit: Unit, z: float, a: float) -> str:
    """Ready to stand in a product."""
    text = _in_numbers(built_in(unit).formulas().g_prime, z=z, a=a)
    is_one_term = " " not in re.sub(r"\(.*?\)", "", text)
    return text if is_one_term else f"({text})"


def symbols(unit: Unit) -> str:
    """A sentence on the symbols in its formulas, if any needs one."""
    return built_in(unit).formulas().symbols


def _in_symbols(formula: str | tuple[str, str]) -> str:
    text = formula if isinstance(formula, str) else f"{formula[0]} if z > 0, else {formula[1]}"
    return text.replace("×", " ")


def _in_numbers(formula: str | tuple[str, str], **values: float) -> str:
    if not isinstance(formula, str):
        formula = formula[0] if values["z"] > 0 else formula[1]

    def number(symbol: re.Match[str]) -> str:
        opens = symbol.start() == 0 or symbol.string[symbol.start() - 1] == "("
        return short(values[symbol[0]]) if opens else factor(values[symbol[0]])

    return re.sub(r"(?<![a-z])[za](?![a-z])", number, formula)


def loss(case: Case) -> Equation:
    return LOSSES[case.loss if case.loss == "squared_error" else case.output]


def loss_of(case: Case, h: Array, y: Array) -> str:
    if case.loss == "squared_error":
        return f"½×({total(f'({short(a)} − {factor(b)})²' for a, b in zip(h, y, strict=True))})"
    terms = []
    for a, b in zip(h, y, strict=True):
        terms += [(b, f"ln {short(a)}"), (0 if case.output == "softmax" else 1 - b, f"ln(1 − {short(a)})")]
    return f"−[{total(log if share == 1 else f'{short(share)}×{log}' for share, log in terms if share)}]"
