"""Which steps a run meets. The programs note their own turns in `seen`."""

import ast
import builtins
import linecache
import sys
import textwrap
from collections import Counter
from contextlib import suppress
from unittest.mock import patch

import pytest

from manualbp.check.child.clock import BUSY, WAITING, Clock
from manualbp.check.compare.watching import record, report_on_recording
from manualbp.check.options import Options
from manualbp.check.record import pacing
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.rewrite import install_hooks, rewritten
from manualbp.check.record.shrinking import Shrinker, Shrinking
from manualbp.check.record.tape import REDRAWN
from submissions import watched

START = """
import itertools
import numpy as np
rng = np.random.default_rng(0)
X, y = rng.normal(size=(12, 3)), rng.normal(size=(12, 2))
W, seen = rng.normal(size=(3, 2)), []

def gradient(W, X=X, y=y):
    h = np.tanh(X @ W)
    return X.T @ ((h - y) * (1 - h**2))

def step(note=None):
    global W
    W = W - 0.1 * gradient(W)
    seen.append(note)
"""


def program(text):
    return START + textwrap.dedent(text)


def run(text, change=lambda statement: statement):
    """The tape, and the program's globals."""
    text, recorder, names = program(text), Recorder(), {}
    recorder.below = sys._getframe()
    linecache.cache["train.py"] = (len(text), None, text.splitlines(keepends=True), "train.py")
    with patch.dict(vars(builtins)), suppress(pacing.Enough):
        install_hooks(recorder)
        tree = ast.Module([change(rewritten(statement)) for statement in ast.parse(text).body], [])
        exec(compile(tree, "train.py", "exec"), names)
    return recorder.tape, names


def shrunk(text):
    return run(text, lambda statement: Shrinker(Shrinking(12, 4)).visit(statement))


def seen(text):
    return run(text)[1]["seen"]


def redrawn(text):
    """How often each line's result was redrawn, of the lines that are taken for updates."""
    tape = run(text)[0]
    sites = [node.site for node in tape.nodes if node.name == REDRAWN and node.site in tape.updates]
    return Counter(tape.sites[site][-1].code for site in sites)


def report(tmp_path, text, **options):
    (tmp_path / "train.py").write_text(program(text))
    return report_on_recording(record(tmp_path / "train.py", Options(**options)), "train.py", Options(**options))


@pytest.mark.parametrize(
    "items", ["range(2000)", "list(range(2000))", "np.arange(2000)", "(i for i in range(2000))", "iter(range(2000))"]
)
def test_a_loop_over_anything_takes_its_first_turns_some_late_ones_and_the_last(items):
    turns = seen(f"for i in {items}: step(i)")
    assert turns[:12] == list(range(12)) and 1000 in turns and turns[-1] == 1999 and len(turns) < 20


def test_the_last_batch_and_the_second_epoch():
    turns = seen(
        "for epoch in range(40):\n for batch, _ in enumerate(zip(range(500), range(500))): step((epoch, batch))"
    )
    assert {(0, 11), (0, 499), (1, 0), (1, 1), (20, 0), (39, 499)} <= set(turns) and len(turns) < 40


@pytest.mark.parametrize("test", ["i % 37 == 0", "(i + 1) % 70 == 0", "i % 90 == 89", "i in (617, 1234)"])
def test_turns_that_the_program_singles_out_are_visited_twice(test):
    assert sum(seen(f"for i in range(2000): step({test})")[2:]) >= 2


def test_a_counter_is_still_a_number():
    uses = "json.dumps(i), pickle.loads(pickle.dumps(i)), {i: 1}[i], i + 0.5"
    text = f"import json, pickle\nfor i in range(20): step(({uses}))"
    assert seen(text)[8] == ("8", 8, 1, 8.5)


def test_a_step_of_several_turns_is_skipped_whole():
    turns = seen("for i in range(7003):\n seen.append(i)\n if i % 7 == 6: step()")
    batches = Counter(turn // 7 for turn in turns if turn is not None)
    assert batches.pop(1000) == 3 and set(batches.values()) == {7} and len(batches) < 25


def test_a_while_loop_runs_on_and_an_endless_one_is_left(monkeypatch):
    monkeypatch.setattr(pacing, "LOOP_WORK", 1000)
    assert len(seen("while len(seen) < 60: step()")) == 60
    assert seen("while True: step()\nseen.append('after')")[-1] == "after"
    assert seen("for i in itertools.count(): step()\nseen.append('after')")[-1] == "after"


def test_a_rate_that_is_lowered_in_each_turn_gets_as_low_as_it_would():
    rates = seen("rate = 0.1\nfor i in range(150):\n step(rate < 0)\n rate -= 0.001")
    assert len(rates) == 150 and rates[-1]


def test_dear_steps_are_few_but_four_are_on_redrawn_weights(monkeypatch):
    monkeypatch.setattr(pacing, "LOOP_WORK", 5)
    assert seen("for i in range(100): step(i)") == list(range(6))


def test_a_training_after_a_long_evaluation_is_reached(monkeypatch):
    monkeypatch.setattr(pacing, "LOOP_WORK", 500)
    text = """
        for i in range(100): step()
        for i in range(10**9): gradient(W)
        V = rng.normal(size=(3, 2))
        for i in range(100):
            V -= 0.2 * gradient(V)
    """
    assert redrawn(text)["V -= 0.2 * gradient(V)"] > 10


def test_no_step_is_made_from_a_loop_that_was_left(monkeypatch):
    monkeypatch.setattr(pacing, "LOOP_WORK", 500)
    text = """
        for turns in [1, 1000]:
            for i in range(20):
                total = 0
                for _ in range(turns):
                    total = total + gradient(W)
                W = W - 0.1 * total
                seen.append(turns)
    """
    assert set(seen(text)) == {1}


@pytest.mark.parametrize(
    "lines",
    [
        ["W = W - 0.1 * g", "W = np.clip(W, -2, 2)"],
        ["W = np.maximum(W - 0.1 * g, 0)"],
        ["W = np.round(W - 0.1 * g, 5)"],
        ["W = (W - 0.1 * g).astype(np.float32)"],
        ["W -= 0.1 * g", "W /= np.linalg.norm(W, axis=0)"],
        ["W -= 0.1 * g", "norms = np.sqrt((W**2).sum(axis=0))", "W *= np.clip(norms, 0, 0.3) / (1e-9 + norms)"],
        ["v = 0.9 * v - 0.1 * g", "W = W + v"],
        ["v = 0.9 * v + 0.1 * g", "s = 0.99 * s + 0.01 * g**2", "W = W - 0.1 * v / (np.sqrt(s) + 1e-8)"],
        ["before = v", "v = 0.9 * v - 0.1 * g", "W = W - 0.9 * before + 1.9 * v"],
    ],
    ids=range(9),
)
def test_the_last_line_of_a_rule_is_the_update_in_two_trainings_in_a_row(lines):
    training = "W, v, s = rng.normal(size=(3, 2)), 0, 0\nfor i in range(100):\n" + "\n".join(
        f"    {line}" for line in ["g = gradient(W)", *lines]
    )
    counts = redrawn(f"{training}\n{training}")
    assert list(counts) == lines[-1:] and counts[lines[-1]] > 20


def test_an_array_whose_shape_grows_is_a_parameter():
    text = (
        "b = np.zeros(2)\nfor i in range(100):\n h = np.tanh(X @ W + b)\n b = b - 0.1 * (h - y) * (1 - h**2)\n step()"
    )
    assert redrawn(text)["b = b - 0.1 * (h - y) * (1 - h**2)"] > 10


def test_shrinking_replaces_a_number_in_the_code_and_in_the_data():
    text = """
        m, A, labels = 6 * 2, np.ones((6 * 2, 5)).T, list(range(6 * 2))
        for start in [9]:
            end = start + 3
        seen = {"sizes": [m, 12.0, A.shape, X.shape], "labels": labels, "end": end}
    """
    assert shrunk(text)[1]["seen"] == {"sizes": [4, 4, (5, 4), (4, 3)], "labels": [0, 4, 7, 11], "end": 12}


@pytest.mark.parametrize(("mean", "is_complete"), [("/ len(X)", True), ("/ 12", True), ("/ (6 * 2)", False)])
def test_a_smaller_run_that_still_divides_by_the_old_size_is_not_used(mean, is_complete):
    tape = shrunk(f"for i in range(20): W = W - gradient(W) {mean}")[0]
    assert Shrinking(12, 4).was_complete(tape) == is_complete


@pytest.mark.slow
def test_a_step_on_large_arrays_ends_the_run_to_try_fewer_rows(tmp_path):
    text = """
        X, W = np.ones((30_000, 800), np.uint8), rng.normal(size=(800, 2))
        for i in range(9):
            W = W - gradient(W, X, 0)
    """
    (tmp_path / "train.py").write_text(program(text))
    recording = record(tmp_path / "train.py", Options())
    assert recording.shrinking == Shrinking(30_000, 40) and recording.tape.updates


@pytest.mark.slow
@pytest.mark.parametrize(("slope", "verdict"), [("1 - h**2", "correct"), ("1 - h", "wrong")])
def test_a_batch_that_is_summed_one_example_at_a_time_is_judged_at_a_smaller_size(tmp_path, slope, verdict):
    text = f"""
        X, y = rng.normal(size=(200 * 250, 3)), rng.normal(size=(200 * 250, 2))
        for epoch in range(100):
            loss, total = np.mean((np.tanh(X @ W) - y) ** 2), np.zeros((3, 2))
            for x, target in zip(X, y):
                h = np.tanh(x @ W)
                total += np.outer(x, (h - target) * ({slope}))
            W -= total / len(X)
    """
    found = report(tmp_path, text)
    assert found.verdict == verdict and "with 40 in the place of 50,000" in found.warnings[-1], found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("for i in range(100):\n step()\n if i == 70: X @ X", "unchecked"),
        ("for i in range(100):\n step()\n seen[i]", "correct"),  # only skipping breaks it
        ("for i in range(100):\n step()\n if i == 70: break\nX @ X", "correct"),
        ("for i in range(100): step()\nV = np.ones(5)\nfor i in range(9): V -= gradient(W)", "unchecked"),
    ],
    ids=range(4),
)
def test_only_a_crash_of_its_own_in_the_training_keeps_it_from_being_correct(tmp_path, text, verdict):
    found = report(tmp_path, text)
    assert found.verdict == verdict and "crashes" in str(found), found


def test_a_busy_machine_uses_up_no_time():
    clock = Clock(30)
    assert not any(clock.overrun(used=second / 10, passed=1) for second in range(300))
    assert clock.overrun(used=30.1, passed=1) == BUSY


def test_a_sleep_as_long_as_the_limit_ends_it():
    clock = Clock(30)
    assert [clock.overrun(used=0.5, passed=10) for _ in range(4)] == ["", "", "", WAITING]


def test_a_loop_that_ends_by_its_count_is_not_kept_going():
    """Its last value is a comparison of the outputs, as in a loop that ends by its loss."""
    text = """
import numpy as np
X, y, w = np.random.randn(3, 2), np.random.rand(3), np.random.randn(2)
for epoch in range(20):
    i = 0
    while i < 3:
        out = np.tanh(X[i] @ w)
        w -= 0.1 * (out - y[i]) * (1 - out**2) * X[i]
        i += 1
        is_high = out > 0.5
"""
    assert watched(text).verdict == "correct"
