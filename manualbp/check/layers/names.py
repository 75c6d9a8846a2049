"""What a name suggests. It says what to try and where a caller would look; values decide."""

import re

GRADIENT = (
    r"d(?!ata|im|rop|epth|ecay|ense|ist|iff|type|ilat|eri)\w+|.*(grad|delta|err|upstream|deriv|adjoint).*|g|g_\w+|d"
)
WEIGHTS = r"_?(w[a-z]?[a-z]?\d*|w_\w+|\w*weights?\w*|kernels?|filters?|theta\d*|u|v|embed\w*)"
BIASES = r"_?(b[a-z]?\d*|b_\w+|\w*bias\w*|gamma|beta|gain|shift)"
PARAMETER = f"{WEIGHTS}|{BIASES}"
TARGET = r"y|t|ts|ys|y_?(true|real|batch|\w*hot|labels?|target)|\w*(target|label|one_?hot|truth|actual|expected)\w*"
LOSS = r"\w*(loss|cost|entropy|mse|criterion|objective)\w*|j|l"
RATE = r"lr|eta|l\w*_?rate|step_?size"
TRAINING = r"_?(is_?)?train(ing|able|_?mode|_?fla?g)?|requires_grad"
FORWARD = r"forward|fwd|fprop|feed_?forward"
BACKWARD = r"backward|backwards|bwd|bprop|back_?prop(?:agat(?:e|ion))?|back"


def is_like(pattern: str, path: str) -> bool:
    """By the last name of a path such as `params.W`, in either case."""
    return bool(re.fullmatch(pattern, path.rpartition(".")[2], re.IGNORECASE))


def says_gradient(path: str) -> bool:
    return any(is_like(GRADIENT, name) for name in path.split("."))


def names_gradient_of(path: str, array: str) -> bool:
    """As dW, grad_W, W.grad and grads.W do for W, for W.data and for params.W."""
    *owners, last = re.sub(r"\b(self|param(eter)?s?|data|value)\b|_", "", array.lower()).strip(".").split(".")
    marked = re.sub(r"grad(ient)?s?", "∇", re.sub(r"^self\b|[._]", "", path.lower()))
    owner, last = re.escape("".join(owners)), re.escape(last)
    return bool(re.fullmatch(f"{owner}(∇?d|∇|dld){last}|{owner}{last}∇", marked))
