"""A lesson as one HTML page. All of its numbers are written here; its script only shows and hides them."""

from collections.abc import Sequence
from functools import partial

from manualbp.teach import chain, figures
from manualbp.teach.equations import EQUATIONS
from manualbp.teach.notation import Matrix, Step
from manualbp.teach.numbers import Numbers, Weight
from manualbp.teach.replay import Replay
from manualbp.teach.templates import render
from manualbp.terminal import printable

CHAIN = (chain.words, chain.equations, chain.path_rows, chain.share_row, chain.total_rows)


def page(
    n: Numbers, steps: Sequence[Step], title: str, weight: Weight | None, replay: Replay | None, example: int
) -> str:
    """It opens at the weight's chain rule, or else at the replay, which is the last step."""
    right = [(Matrix("a", a), Matrix("δ", delta)) for a, delta in zip(n.hand.a, n.hand.delta, strict=True)]
    return render(
        "lesson.html",
        inputs=Matrix("X", n.case.X),
        targets=n.case.Y,
        depth=n.depth,
        title=printable(title),
        steps=[*steps, replay.step] if replay else steps,
        sources={"right": right, "mistaken": replay.units} if replay else {"right": right},
        mistaken=replay.gradients if replay else None,
        examples=range(len(n.case.X)),
        start={
            "step": len(steps) + 1 if replay else 1,
            "example": example + 1,
            "weight": "-".join(map(str, weight or ())),
        },
        drawing=figures.draw_network(n.case),
        plot=figures.plot_errors(n, weight),
        frame=figures.PLOT,
        equations=EQUATIONS,
        chain={function.__name__: partial(function, n) for function in CHAIN},
    )
