"""A seeded share of benchmarks/slips.py, and tests of its labeller."""

import difflib
from collections import Counter
from dataclasses import replace
from itertools import islice

import pytest

from benchmarks.mutation import differences, probes, programs, samples, slips
from benchmarks.mutation.comparison import proportional
from benchmarks.mutation.labels import Label, label
from benchmarks.mutation.programs import Change
from benchmarks.mutation.running import run
from benchmarks.mutation.trials import repairs, trial
from manualbp.check.options import SEARCH
from submissions import watched

PROGRAMS = programs.load()


def edited(program, old, new):
    assert program.source.count(old) == 1
    return replace(program, source=program.source.replace(old, new))


def first_slips(originals, seed, count):
    return list(islice(samples.wrong_programs(originals, seed, Counter()), count))


def test_every_program_is_listed():
    assert {path.stem for path in programs.FOLDER.glob("*.py")} == set(PROGRAMS)


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_each_program_is_right(program):
    first = run(program, 1)
    gradient = differences.gradient(program, program.loss)
    if program.gradients:
        assert proportional([gradient], first.gradients)
        assert probes.is_sound(program, first.weights[0])
    else:
        assert proportional([[-array for array in gradient]], first.steps)


@pytest.mark.slow
@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_the_checker_finds_each_program_right(program):
    report = watched(program.source)
    assert report.verdict == "correct", report


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("flat_softmax", "a1.T @ dz2", "np.dot(a1.T, dz2)", Label.IDENTICAL),
        ("flat_softmax", "(probs - Y) / m", "probs - Y", Label.PROPORTIONAL),
        ("flat_softmax", "(probs - Y) / m", "(probs - Y) * epoch", Label.PROPORTIONAL),
        ("flat_softmax", "(probs - Y) / m", "(Y - probs) / m", Label.WRONG),
        ("flat_softmax", "dz1.sum(axis=0)", "dz1.mean(axis=0)", Label.WRONG),
        ("flat_softmax", "a1.T @ dz2", "a1 @ dz2", Label.CRASHES),
        ("flat_softmax", "lr * db1", "lr * db1 * 0", Label.FREEZES),
        ("flat_softmax", "X.T @ dz1", "X.T @ dz1 + W1", Label.DECAY),
        ("flat_softmax", "W1 -= lr * dW1", "W1 = -lr * dW1", Label.WRONG),
        ("l2_minibatches", "dW1 += reg * W1", "dW1 += W1", Label.WRONG),
        ("one_at_a_time", "d - eta * delta_o", "d - eta * np.outer(delta_o, delta_o)", Label.CRASHES),
        ("xor_no_loss", "error * sigmoid_derivative(out)", "error", Label.OTHER_LOSS),
        ("one_at_a_time", "(o - t) * o * (1 - o)", "o - t", Label.WRONG),
        ("summed_batches", "self.w = [w -", "self.w += [w -", Label.CRASHES),
        ("plain_lists", "blame += ", "blame = ", Label.WRONG),
        ("lstm", "dc = dc * f", "dc = dc * i", Label.WRONG),
        ("momentum", "mu * vw1 - lr", "-lr", Label.OTHER_RULE),
        ("momentum", "mu * vw1 - lr", "vw1 - lr", Label.WRONG),
        ("momentum", "w1 += vw1", "w1 = vw1", Label.WRONG),
        ("momentum", "w1 += vw1", "w1 += vw1 + 1", Label.WRONG),
        ("momentum", "lr * gb1", "lr * (gb1 + gb2)", Label.WRONG),
        ("momentum", "x.T @ g_h / len(x)", "x.T @ g_h", Label.WRONG),
        ("momentum", "x.T @ g_h / len(x)", "x.T @ g_h / len(x) + w1", Label.DECAY),
        ("adam", "self.lr * m_hat", "self.lr * grads[key]", Label.OTHER_RULE),
        ("adam", "grads[key] ** 2", "np.abs(grads[key])", Label.WRONG),
        ("adam", "self.beta1 * self.m[key]", "self.m[key]", Label.WRONG),
        ("char_rnn", "mem += grad * grad", "mem = 0.9 * mem + grad * grad", Label.OTHER_RULE),
        ("char_rnn", "grad, -1, 1", "grad, 0, 1", Label.WRONG),
    ],
)
def test_labels(name, old, new, expected):
    assert label(PROGRAMS[name], edited(PROGRAMS[name], old, new)) is expected


def test_a_seed_gives_its_own_slips_every_time():
    originals = [PROGRAMS["flat_softmax"], PROGRAMS["neuron_dicts"]]
    assert first_slips(originals, 1, 6) == first_slips(originals, 1, 8)[:6] != first_slips(originals, 2, 6)


def test_a_slip_changes_only_the_marked_line_that_it_records():
    for sample in first_slips(PROGRAMS.values(), 0, 40):
        before, after = sample.original.source.splitlines(), sample.change.program.source.splitlines()
        changed = [number for number, (old, new) in enumerate(zip(before, after, strict=True), 1) if old != new]
        assert changed[0] == sample.change.lines[0]
        assert changed[0] in slips.marked_lines(sample.original.source)
        assert sorted(before) == sorted(after) if sample.change.kind == "order" else len(changed) == 1


@pytest.mark.parametrize(("mask", "expected"), [("(z1 > 0)", True), ("(a1 > 0)", True), ("z1", False)])
def test_a_diff_is_judged_by_the_steps_that_it_gives(mask, expected):
    original = PROGRAMS["flat_softmax"]
    slipped = edited(original, "(z1 > 0)", "(z1 < 0)")
    offered = edited(slipped, "(z1 < 0)", mask)
    lines = [program.source.splitlines(keepends=True) for program in (slipped, offered)]
    diff = "".join(difflib.unified_diff(*lines, "a/any.py", "b/any.py"))
    assert repairs(diff, samples.Sample(original, Change("operator", slipped, ()), is_slip=True)) is expected
    assert not repairs(diff, samples.Sample(original, Change("none", original, ()), is_slip=False))


@pytest.mark.slow
def test_slips_are_called_wrong():
    done = [trial(sample, SEARCH * (n % 5 == 0)) for n, sample in enumerate(first_slips(PROGRAMS.values(), 0, 30))]
    assert not [each.report for each in done if each.fault.startswith("false")]
    changes = [each.sample.change for each in done if each.verdict == "unchecked"]
    unchecked = {change.program.source.splitlines()[change.lines[0] - 1].strip() for change in changes}
    assert unchecked <= {"d_filters = filters", "dz2 = (Y) / m"}  # known gaps: all others must be called wrong


@pytest.mark.slow
def test_harmless_changes_are_not_called_wrong():
    done = [trial(sample) for sample in islice(samples.right_programs(PROGRAMS.values(), 0), len(PROGRAMS))]
    assert not [each.report for each in done if each.verdict == "wrong"]
    unchecked = [each.report for each in done if each.verdict == "unchecked"]
    assert len(unchecked) <= 0.05 * len(done), "\n\n".join(unchecked)
