"""From the plain spelling of an equation, such as ∂J/∂Θ⁽¹⁾[2,0], to MathML."""

import re
from functools import cache

from latex2mathml.converter import convert
from markupsafe import Markup

LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
ATOM = r"(?:∂?(?:loss|\w)(?:⁽\w+⁾)?(?:\[[\d,]+\])?|\d+m)"
RULES = [
    (r"(?<![\w(])(\S+) / (.+)", r"\\frac{\1}{\2}"),  # with spaces, the bar runs to the end
    (r"\{\((.+)\)\}$", r"{\1}"),
    (r"\((\w/\w+)\)", r"\1"),
    (rf"(?<!\S)({ATOM})/({ATOM})(?!\S)", r"\\frac{\1}{\2}"),
    (r"exp\(([^()]*)\)", r"e^{\1}"),
    (r"⁽(\w+)⁾(ᵀ?)", lambda found: f"^{{({found[1].translate(LOWERED)}){found[2]}}}"),
    (r"(?<=\})\[([\d,]+)\]", r"_{\1}"),
    (r"\b(?:loss|path|data term|penalty|finite difference)\b", r"\\text{\g<0>}"),
    (r" (if|else) ", r"\\;\\text{\1}\\;"),
    (r"\b(ln|tanh|max)\b", r"\\,\\text{\1}\\,"),
    (r"\{path\} ", r"{path}\\;"),
]
SYMBOLS = str.maketrans(
    {"−": "-", "′": "'", "²": "^2", "ᵀ": r"\top", "‖": r"\|", "|": r"\mid ", ">": r"\gt ", "→": r"\to "}
    | {"∂": r"\partial ", "Σ": r"\sum ", "⊙": r"\odot ", "·": r"\cdot ", "Θ": r"\Theta ", "Δ": r"\Delta "}
)


@cache
def typeset(text: str) -> Markup:
    """Only for the lesson's own equations, never for a user's text."""
    for pattern, replacement in RULES:
        text = re.sub(pattern, replacement, text)  # type: ignore[call-overload]
    mathml = convert(text.translate(SYMBOLS))
    return Markup(re.sub("<math[^>]*>", "<math>", mathml))


def typeset_in_pieces(text: str) -> Markup:
    """A browser never breaks one formula over lines, so a long one is cut before each = and ·."""
    return Markup("<wbr>").join(map(typeset, re.split(r" (?=[=·] )", text) if len(text) > 50 else [text]))
