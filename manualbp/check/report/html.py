"""A report as HTML, for a notebook."""

import math
from collections.abc import Sequence
from importlib.resources import files

import jinja2

from manualbp.check.report.contents import Contents
from manualbp.check.report.text import MAX_PLACES, curve_caption, lines
from manualbp.terminal import printable


def as_html(report: Contents) -> str:
    environment = jinja2.Environment(autoescape=True, finalize=_printable, trim_blocks=True)
    template = environment.from_string(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    places = report.places[:MAX_PLACES] if report.verdict == "wrong" else ()
    text = "\n".join(lines(report))
    return template.render(report=report, places=places, curve=_curve(report.losses), caption=curve_caption, text=text)


def _printable(value: object) -> object:
    """What a macro gives is HTML already."""
    return value if hasattr(value, "__html__") else printable(str(value))


def _curve(losses: Sequence[float]) -> str:
    """Points in a box of 100 by 100, with 0 at its foot. A loss that is not finite has none."""
    finite = {step: loss for step, loss in enumerate(losses) if math.isfinite(loss)}
    if len(finite) < 2:
        return ""
    top = max(finite.values()) or 1
    points = [(step / (len(losses) - 1), 1 - loss / top) for step, loss in finite.items()]
    return " ".join(f"{100 * x:.1f},{100 * y:.1f}" for x, y in points)
