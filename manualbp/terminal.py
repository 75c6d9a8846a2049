"""What every command needs of a terminal: a progress bar, and text that cannot act as a control sequence."""

import sys
import unicodedata
from typing import Any


def progress(total: int, unit: str, *, show: bool = True) -> Any:
    """A tqdm bar on standard error. It appears after half a second, in a terminal or Jupyter, and never in a pipe."""
    from tqdm import tqdm

    watched = sys.stderr is not None and (sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel"))
    return tqdm(total=total, unit=unit, delay=0.5, leave=False, disable=not (show and watched))


def printable(text: str) -> str:
    """`text` with every control or formatting character but the newline spelt out, as in \\x1b."""
    return "".join(
        ascii(c)[1:-1] if c != "\n" and unicodedata.category(c) in ("Cc", "Cf", "Cs", "Zl", "Zp") else c for c in text
    )
