"""A lesson as one HTML page. All of its numbers are written here; its script only shows and hides them."""

from functools import partial

import jinja2
import numpy as np

from manualbp.teach import chain, figures
from manualbp.teach.notation import Step, name, result, short
from manualbp.teach.numbers import Numbers, Weight
from manualbp.teach.typeset import typeset, typeset_in_pieces
from manualbp.teach.walk import walk
from manualbp.terminal import printable


def page(n: Numbers, title: str, weight: Weight | None, mistake: Step | None, example: int) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("manualbp.teach", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "math": typeset,
        "pieces": typeset_in_pieces,
        "result": result,
        "short": short,
        "brief": _brief,
    }
    steps = [*walk(n), *filter(None, [mistake])]
    terms = [(data, whole - data, whole) for data, whole in zip(n.hand.data_term, n.hand.gradients, strict=True)]
    return environment.get_template("page.html").render(
        n=n,
        name=name,
        title=printable(title),
        steps=steps,
        examples=range(len(n.case.X)),
        start={
            "step": len(steps) - 1 if mistake else 0,
            "example": example,
            "weight": "-".join(map(str, weight or ())),
        },
        drawing=figures.draw_network(n),
        plot=figures.plot_errors(n, weight),
        frame=figures.PLOT,
        terms=terms,
        hottest=max(np.abs(matrix).max() for layer in terms for matrix in layer) or 1,
        chain={
            f.__name__: partial(f, n)
            for f in (chain.words, chain.equations, chain.path_rows, chain.share_row, chain.total_rows)
        },
    )


def _brief(x: float) -> str:
    """Short enough for the inside of a unit, or a cell of the heat map."""
    text = "0" if x == 0 else f"{x:.3f}" if 1e-3 <= abs(x) < 10 else f"{x:.3g}" if 10 <= abs(x) < 999 else f"{x:.0e}"
    return text.replace("-", "−")
