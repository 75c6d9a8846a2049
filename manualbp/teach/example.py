"""The built-in case: 2-3-2-2, with two examples and numbers that are easy to follow."""

from dataclasses import replace

from manualbp.mistakes.families.output import MISSING_OUTPUT_DERIVATIVE, SOFTMAX_DIAGONAL_ONLY
from manualbp.mistakes.families.sending_back import ERROR_SENT_BACK_WITHOUT_SLOPE
from manualbp.verify.case import Case

EXAMPLE = Case.from_dict(
    {
        "thetas": [
            [[0.1, 0.8, -0.4], [-0.2, 0.5, 0.9], [0.3, -0.7, 0.2]],
            [[0.2, 1.2, -0.6, 0.4], [-0.1, -0.9, 0.3, 1.1]],
            [[-0.3, 1.5, -1.0], [0.4, -0.8, 0.6]],
        ],
        "X": [[1.0, 0.5], [-0.5, 2.0]],
        "Y": [[1, 0], [0, 1]],
        "lam": 0.1,
    }
)


def example_for(mistake: str | None) -> Case:
    """Some mistakes can be made only with another loss or output."""
    if mistake in (MISSING_OUTPUT_DERIVATIVE.id, ERROR_SENT_BACK_WITHOUT_SLOPE.id):
        return replace(EXAMPLE, loss="squared_error")
    return replace(EXAMPLE, output="softmax") if mistake == SOFTMAX_DIAGONAL_ONLY.id else EXAMPLE
