"""How each activation and loss is written, as a formula and with its numbers put in. The values come from elsewhere."""

from manualbp.activations import Relu, Sigmoid, Softmax, Tanh, Unit
from manualbp.arrays import Array
from manualbp.teach.notation import Equation, factor, short, total
from manualbp.verify.case import Case

LOSSES = {
    "sigmoid": Equation("loss = −Σ [y ln h + (1 − y) ln(1 − h)]", 3),
    "softmax": Equation("loss = −Σ y ln h", 4),
    "squared_error": Equation("loss = (1/2) Σ (h − y)²", 5),
}


def activation(unit: Unit) -> Equation:
    match unit:
        case Sigmoid(slope):
            s = "" if slope == 1 else short(slope)
            return Equation(f"g(z) = 1 / (1 + exp(−{s}z))")
        case Tanh():
            return Equation("g(z) = tanh z")
        case Relu():
            return Equation("g(z) = max(z, 0)")
        case Softmax():
            return Equation("g(z) = exp(z) / Σ exp(z)")
    return Equation("g(z) = z")


def activation_of(unit: Unit, z: Array, i: int) -> str:
    match unit:
        case Sigmoid(slope):
            return f"1 / (1 + exp(−{'' if slope == 1 else short(slope) + '×'}{factor(z[i])}))"
        case Tanh():
            return f"tanh({short(z[i])})"
        case Relu():
            return f"max({short(z[i])}, 0)"
        case Softmax():
            return f"exp({short(z[i])}) / ({total(f'exp({short(each)})' for each in z)})"
    return short(z[i])


def derivative(unit: Unit) -> Equation:
    match unit:
        case Sigmoid(slope):
            s = "" if slope == 1 else short(slope) + " "
            return Equation(f"g′(z) = {s}a (1 − a)", 7)
        case Tanh():
            return Equation("g′(z) = 1 − a²")
        case Relu():
            return Equation("g′(z) = 1 if z > 0, else 0")
    return Equation("g′(z) = 1")


def derivative_of(unit: Unit, a: float) -> str:
    match unit:
        case Sigmoid(slope):
            return f"{'' if slope == 1 else short(slope) + '×'}{short(a)}×(1 − {short(a)})"
        case Tanh():
            return f"(1 − {factor(a)}²)"
        case Relu():
            return "1" if a > 0 else "0"
    return "1"


def loss(case: Case) -> Equation:
    return LOSSES[case.loss if case.loss == "squared_error" else case.output]


def loss_of(case: Case, h: Array, y: Array) -> str:
    if case.loss == "squared_error":
        return f"½×({total(f'({short(a)} − {factor(b)})²' for a, b in zip(h, y, strict=True))})"
    terms = []
    for a, b in zip(h, y, strict=True):
        terms += [(b, f"ln {short(a)}"), (0 if case.output == "softmax" else 1 - b, f"ln(1 − {short(a)})")]
    return f"−[{total(log if share == 1 else f'{short(share)}×{log}' for share, log in terms if share)}]"
