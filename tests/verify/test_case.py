"""A note in a case that is really a setting under the wrong key."""

import pytest

from manualbp.verify import Case

CASE = {"thetas": [[[0.1, 0.2]], [[0.3, 0.4]]], "X": [[1]], "Y": [[1]]}


@pytest.mark.parametrize(
    ("notes", "advice"),
    [
        ({"cost": "squared_error"}, '"loss": "squared_error"'),
        ({"objective": " Squared error"}, '"loss": "squared_error"'),
        ({"criterion": "MSE"}, '"loss": "squared_error"'),
        ({"cost": "squared_error", "output": "linear"}, '"loss": "squared_error"'),
        ({"activation": "tanh"}, 'slip for "hidden"'),
        ({"nonlinearity": "ReLU"}, '"hidden": "relu"'),
    ],
)
def test_a_slip_is_refused_with_the_right_key(notes, advice):
    with pytest.raises(ValueError, match=advice):
        Case.from_dict(CASE | notes)


@pytest.mark.parametrize(
    "notes",
    [
        {"cost": "cross_entropy"},
        {"cost": 0.69},
        {"note": "compare with squared_error and tanh"},
        {"tags": ["relu", "squared_error"]},
        {"cost": "squared_error", "loss": "cross_entropy"},
        {"name": "tanh", "hidden": "sigmoid"},
        {"name": "tanh", "output": "tanh", "loss": "squared_error"},
        {"name": "linear", "thetas": [[[0.1, 0.2]]]},
    ],
)
def test_other_notes_open(notes):
    case = Case.from_dict(CASE | notes)
    assert (case.hidden, case.loss) == ("sigmoid", notes.get("loss", "cross_entropy"))
