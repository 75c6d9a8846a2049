"""What every command needs of a terminal: a progress bar, and text that is safe and readable on any stream."""

import codecs
import io
import math
import os
import sys
import unicodedata
from collections.abc import Sequence
from typing import Any

BARS = "▁▂▃▄▅▆▇█"
# For a stream that lacks them. A Greek letter needs no entry, since it is spelt by its Unicode name.
SPELLINGS = {
    "λ": "lambda", "Σ": "sum", "∂": "d", "∞": "inf", "½": "1/2", "²": "^2", "³": "^3", "ᵀ": "^T", "′": "'", "√": "sqrt",
    "−": "-", "×": "*", "·": "*", "⊙": ".*", "±": "+/-", "≥": ">=", "≤": "<=", "≠": "!=", "≈": "~", "‖": "||", "•": "*",
    "→": "->", "←": "<-", "↑": "^", "↓": "v", "⋮": ":", "–": "-", "—": "--", "‘": "'", "’": "'", "“": '"', "”": '"',
    "″": "''", "∇": "grad", **dict(zip(BARS, "_.,:-=+#", strict=True)),
}  # fmt: skip


def progress(total: int | None, unit: str, *, show: bool = True) -> Any:
    """A tqdm bar on standard error. It appears after half a second, in a terminal or Jupyter, and never in a pipe."""
    from tqdm import tqdm

    watched = sys.stderr is not None and (sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel"))
    return tqdm(total=total, unit=unit, delay=0.5, leave=False, disable=not (show and watched))


def sparkline(values: Sequence[float], stream: Any) -> str:
    """A bar for each value, from 0 to the largest. Empty unless the stream is a terminal that can draw them."""
    top = max(values, default=0)
    can_draw = stream.isatty() and BARS.encode(stream.encoding, "ignore").decode(stream.encoding) == BARS
    if not (can_draw and 0 < top < math.inf):
        return ""
    return "".join(BARS[round(value / top * (len(BARS) - 1))] for value in values)


def printable(text: str) -> str:
    """`text` with every control or formatting character but the newline spelt out, as in \\x1b."""
    return "".join(
        ascii(c)[1:-1] if c != "\n" and unicodedata.category(c) in ("Cc", "Cf", "Cs", "Zl", "Zp") else c for c in text
    )


def prepare_streams() -> None:
    """Let standard output and error take any text. One that is closed swallows it."""
    codecs.register_error("manualbp.spell", _spell_out)
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None or stream.closed:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115, it lasts as long as the process
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="manualbp.spell")


def flush_or_drop(stream: Any) -> None:
    """Python flushes again as it exits, and complains aloud if it cannot. So what cannot be written is dropped here."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(_spelling, error.object[error.start : error.end])), error.end


def _spelling(character: str) -> str:
    if character in SPELLINGS:
        return SPELLINGS[character]
    match unicodedata.name(character, "").split():
        case ["GREEK", "SMALL", "LETTER", letter]:
            return letter.lower()
        case ["GREEK", "CAPITAL", "LETTER", letter]:
            return letter.title()
        case ["SUPERSCRIPT", "MINUS"]:
            return "-"
    plain = unicodedata.normalize("NFKD", character).encode("ascii", "ignore").decode()  # é is e, and ⁽¹⁾ is (1)
    return plain or ascii(character)[1:-1]
