"""From a lesson's plain spelling to HTML: an equation such as ∂J/∂Θ⁽¹⁾[2,0] as MathML, and numbers as in print."""

import re
from functools import cache

from latex2mathml.converter import convert
from markupsafe import Markup, escape

from manualbp.teach.notation import RAISED

LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹ˡᴸ⁺⁻", "0123456789lL+-")
SLASH = "\N{DIVISION SLASH}"  # no rule turns this one into a fraction
REMARK = "  ("  # in a working, this begins a remark in words
ATOM = r"(?:∂?(?:loss|\w)(?:⁽[^⁾]+⁾)?(?:\[[\d,]+\])?|\d+m)"
RULES = [
    (r"(?<![\w(])(\S+) / (.+)", r"\\frac{\1}{\2}"),  # with spaces, the bar runs to the end
    (r"\{\((.+)\)\}$", r"{\1}"),
    (r"\((\w/\w+)\)", r"\1"),
    (rf"(?<!\S)({ATOM})/({ATOM})(?!\S)", r"\\frac{\1}{\2}"),
    (r"exp\(([^()]*)\)", r"e^{\1}"),
    (r"⁽([^⁾]+)⁾(ᵀ?)", lambda found: f"^{{({found[1].translate(LOWERED)}){found[2]}}}"),
    (r"(?<=\})\[([\d,]+)\]", r"_{\1}"),
    (r"\b(?:loss|path|data term|penalty|finite difference)\b", r"\\text{\g<0>}"),
    (r" (if|else) ", r"\\;\\text{\1}\\;"),
    (r"\b(ln|tanh|max)\b", r"\\,\\text{\1}\\,"),
    (r"\{path\} ", r"{path}\\;"),
]
SYMBOLS = str.maketrans(
    {
        SLASH: r"\text{/}",
        "−": "-",
        "′": "'",
        "²": "^2",
        "ᵀ": r"\top",
        "‖": r"\|",
        "|": r"\mid ",
        ">": r"\gt ",
        "→": r"\to ",
    }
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
    return Markup("<wbr>").join(map(typeset, re.split(r" (?=[=·] )", text) if len(text) > 32 else [text]))


def typeset_on_one_line(text: str) -> Markup:
    """For tables and sentences, where a built-up fraction would take two lines."""
    return typeset(text.replace("/", SLASH))


def figures(text: str) -> Markup:
    """Text with true minus signs, and 2×10⁻⁷ for 2e-07."""
    html = re.sub(r"(?<![\w.])-(?=\d)", "−", str(escape(text)))
    html = re.sub(r"(\d)e([-+]\d+)", lambda found: f"{found[1]}×10{str(int(found[2])).translate(RAISED)}", html)
    return Markup(html)


def working(text: str) -> Markup:
    """Arithmetic, with its {spoiled} parts highlighted. Brackets keep 2×10⁻⁷ one number, even when it is squared."""
    arithmetic, _, _ = text.partition(REMARK)
    bracketed = re.sub(r"\((-?[\d.]+e[-+]\d+)\)|(-?[\d.]+e[-+]\d+)", r"(\1\2)", arithmetic)
    unbroken = bracketed.replace(" − ", "\N{NO-BREAK SPACE}−\N{NO-BREAK SPACE}")  # (1 − a) stays on one line
    return Markup(str(figures(unbroken)).replace("{", "<mark>").replace("}", "</mark>"))


def remark(text: str) -> Markup:
    """The words that follow a working's arithmetic, set so that nobody takes them for one more factor."""
    _, _, words = text.partition(REMARK)
    return Markup(' <small class="remark">{}</small>').format(figures(words.removesuffix(")"))) if words else Markup()


def with_links(html: Markup) -> Markup:
    """Each (11) becomes a link to that equation."""
    return Markup(re.sub(r"(?<![\w)])\((1[0-4]|[1-9])\)", r'<a href="#equation-\1">\g<0></a>', str(html)))
