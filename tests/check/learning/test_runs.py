"""Taps, the meter, and the rule for what counts as learning. No process is started."""

import ast
import io
import json

import numpy as np
import pytest

from manualbp.check.learning.child import Actions, Meter
from manualbp.check.learning.runs import Run
from manualbp.check.learning.taps import CHANCE, TAP, Tap, Tapper
from manualbp.check.record.pacing import Enough
from manualbp.check.report.contents import Hindrance
from manualbp.check.report.place import Place
from manualbp.check.report.report import Report
from manualbp.terminal import sparkline


def tapped(text, words, *taps, label="train.py"):
    """The program's variables and its meter, after a run with these taps on `words`, in its last line."""
    line, column = len(text.splitlines()), text.splitlines()[-1].index(words)
    span = (line, line, column, column + len(words))
    actions = Actions([Tap(action, label, span, *rest) for action, *rest in taps], Meter(9, 9))
    names = {TAP: actions.tap, CHANCE: actions.chance, "np": np}
    exec(compile(Tapper(actions.taps).visit(ast.parse(text)), "train.py", "exec"), names)
    return names, actions.meter


@pytest.mark.parametrize("words", ["h - y", "np.subtract(h, y)", "h -= y"])
def test_outputs_and_targets_are_read_where_they_meet(words):
    text = f"h, y = np.array([1.0, 3.0]), np.array([0.0, 1.0])\n{'' if '=' in words else 'h = '}{words}"
    names, meter = tapped(text, words, ("side", 0, (0, 1)), ("side", 1, (1, 1)))
    assert meter.losses == [2.5] and names["h"].tolist() == [1, 2]


@pytest.mark.parametrize(("words", "losses"), [("p[range(2), [0, 1]] -= 1", [0.125]), ("p[0, 0] -= 1", [])])
def test_labels_count_as_targets_only_if_every_example_has_one(words, losses):
    assert tapped(f"p = np.array([[0.5, 0.5], [0.0, 1.0]])\n{words}", words, ("picked", 0))[1].losses == losses


@pytest.mark.parametrize(("label", "weight"), [("train.py", 4), ("other.py", -5)])
def test_a_step_is_scaled_in_its_own_file_only(label, weight):
    assert tapped("w = 5\nw -= 2 * 5", "w -= 2 * 5", ("scale", 1, (0.1,)), label=label)[0]["w"] == weight


def test_undoing_a_shuffle_leaves_the_later_draws_as_they_were():
    text = "rng = np.random.default_rng()\nx = [0, 1, 2, 3, 4]\n"
    text += "rng.shuffle(x)\norder = rng.permutation(5)\nw = rng.random()"
    (plain, _), (undone, _) = tapped(text, "w ="), tapped(text, "w =", ("unshuffle",))
    assert undone["x"] == undone["order"].tolist() == [0, 1, 2, 3, 4] != plain["x"]
    assert undone["w"] == plain["w"]


def test_each_output_has_its_own_best_constant():
    meter, targets = Meter(9, 9), np.array([[0.0, 100], [2, 102], [0, 100], [2, 102]])
    meter.meet(targets + 3, targets)
    assert (meter.summary()["end"], meter.summary()["constant"]) == (9, 1)


def test_sorted_examples_are_held_to_a_constant_for_them_all():
    meter = Meter(9, 9)
    for target in np.linspace(0, 1, 100):
        meter.meet(np.array(target + 0.1), np.array(target))
    assert meter.summary()["constant"] == pytest.approx(np.var(np.linspace(0, 1, 100)))


def test_a_nan_is_traced_to_the_overflow_that_made_it():
    meter = Meter(9, 9)
    meter.errors = [("overflow", "a", 3), ("overflow", "a", 7), ("underflow", "a", 8), ("invalid value", "a", 8)]
    with pytest.raises(Enough):
        meter.meet(np.array([np.nan]), np.zeros(1))
    assert meter.birth == (1, "overflow", "a", 7)


@pytest.mark.parametrize(
    ("losses", "fields", "fails"),
    [
        (np.ones(40), {}, True),
        (np.r_[np.ones(35), np.full(5, 0.1)], {}, False),  # after a long plateau
        (np.linspace(3, 2, 40), {}, False),  # slowly
        (np.repeat([9, 8, 8.2, 6], 10), {}, False),  # noisily
        (np.full(40, 0.95), {}, False),
        (np.ones(40), {"sorts_better": True}, False),
        (np.ones(40), {"is_whole": False}, False),
        (np.ones(40), {"steps": 10}, False),
        (np.ones(40), {"constant": 0}, False),  # a single example
        (np.full(40, 0.1), {"birth": (9, "", "", 0), "is_whole": False}, True),
    ],
)
def test_only_a_run_that_plainly_does_not_learn_fails(losses, fields, fails):
    usual = {"steps": 400, "birth": None, "has_erred": False, "used": [], "seconds": 1, "is_whole": True, "constant": 1}
    assert Run(**usual | fields, losses=losses, end=losses[-1]).fails == fails


def test_the_json_has_the_causes_and_not_the_curve():
    found = Hindrance("rate-too-large", "Too large.", Place("a.py", None, 3, "lr = 9"))
    fields = json.loads(Report("correct", "", learning=(found,), losses=(1.0,)).to_json())
    assert fields["learning"] == [{"id": "rate-too-large", "message": "Too large.", "place": found.place.to_dict()}]
    assert "losses" not in fields


def test_the_html_draws_the_curve_from_the_largest_loss_down_to_zero():
    html = Report("correct", "", losses=(4.0, 1.0, 0.0), steps_followed=1200)._repr_html_()
    assert 'points="0.0,0.0 50.0,75.0 100.0,100.0"' in html and "4 to 0, in 1,200 steps" in html


@pytest.mark.parametrize(("is_terminal", "encoding", "bars"), [(1, "utf-8", "█▅▁"), (1, "cp437", ""), (0, "utf-8", "")])
def test_a_sparkline_needs_a_terminal_that_can_draw_it(is_terminal, encoding, bars):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    stream.isatty = lambda: is_terminal
    assert sparkline([7, 4, 0], stream) == bars
