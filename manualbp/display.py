"""The small tables by which the library's objects show themselves in a notebook."""

from collections.abc import Iterable, Sequence
from html import escape

import numpy as np

from manualbp.arrays import Array


def table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """HTML in which all text stays text. It sets no colour, so it takes those of the notebook, light or dark."""
    head = "".join(_cell("th", heading) for heading in headings)
    body = "".join(f"<tr>{''.join(_cell('td', value) for value in row)}</tr>" for row in rows)
    title = f'<div style="font-weight: 600; margin-bottom: 0.3em">{escape(caption)}</div>'
    grid = f'<table style="margin-left: 0; color: inherit"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    return f'<div class="tex2jax_ignore mathjax_ignore">{title}{grid}</div>'  # or MathJax would read $…$ as a formula


def _cell(tag: str, value: object) -> str:
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    return f'<{tag} style="text-align: right; padding: 0.2em 0.7em; white-space: nowrap">{escape(text)}</{tag}>'


def span(array: Array) -> str:
    return f"{array.min():.3g} to {array.max():.3g}"


def norm(array: Array) -> float:
    """The 2-norm of all the entries, even where their squares would vanish or overflow."""
    return float(np.hypot.reduce(array, axis=None, dtype=np.float64, initial=0))


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
