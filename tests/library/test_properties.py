"""The library against the oracle, and against itself, on whatever Hypothesis draws."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import manualbp as mb
from manualbp.verify import assert_matches, cases
from manualbp.verify.bound import tolerances
from manualbp.verify.entries import example_entries, library_entries
from manualbp.verify.oracle import oracle
from manualbp.verify.strategies import long_cases


def run(case):
    return mb.cost_and_gradient(case.network, case.X, case.Y, case.lam, case.sample_weight)


def weights_of(case):
    return np.ones(len(case.X)) if case.sample_weight is None else case.sample_weight.astype(float)


def summed_in_parts(case, parts):
    """Cost and gradient, from the data terms of the parts, and the penalty written out."""
    w = weights_of(case)
    m = w.sum()
    J = case.lam / (2 * m) * sum((theta[:, 1:].astype(float) ** 2).sum() for theta in case.thetas)
    total = [case.lam / m * np.insert(theta[:, 1:].astype(float), 0, 0, axis=1) for theta in case.thetas]
    for rows in parts:
        if w[rows].any():
            part, gradients = mb.cost_and_gradient(case.network, case.X[rows], case.Y[rows], 0, w[rows])
            J += part * w[rows].sum() / m
            total = [so_far + w[rows].sum() / m * more for so_far, more in zip(total, gradients, strict=True)]
    return J, total


@given(cases())
def test_everything_agrees_with_the_oracle(case):
    exact = oracle(case)
    entries = library_entries(case, exact, tolerances(case, exact)) + example_entries(case)
    assert [str(entry) for entry in entries if entry.share > 1] == []


@given(cases())
def test_lambda_leaves_the_bias_column_and_moves_the_rest_by_w(case):
    (_, penalised), (_, plain) = run(case), run(replace(case, lam=0))
    allowed = tolerances(case, oracle(case)).gradients
    for theta, after, before, tolerance in zip(case.thetas, penalised, plain, allowed, strict=True):
        assert np.array_equal(after[:, 0], before[:, 0])
        moved = case.lam / weights_of(case).sum() * theta[:, 1:].astype(float)
        assert (np.abs(after[:, 1:].astype(float) - before[:, 1:] - moved) <= tolerance[:, 1:]).all()


@given(cases(), st.floats(-5, 5))
def test_a_bias_leaves_the_penalty_as_it_was(case, shift):
    shifted = replace(case, thetas=[theta + shift * np.eye(1, theta.shape[1]) for theta in case.thetas])
    before, after = (run(c)[0] - run(replace(c, lam=0))[0] for c in (case, shifted))
    assert abs(after - before) <= 4 * np.finfo(float).eps * (run(case)[0] + run(shifted)[0])


@given(cases().filter(lambda case: len(case.X) < 100))
def test_one_example_at_a_time_equals_the_vectorised_result(case):
    assert_matches(case, *summed_in_parts(case, [[i] for i in range(len(case.X))]))


@given(cases() | long_cases(), st.lists(st.floats(0, 1), max_size=4))
def test_any_split_into_blocks_gives_the_same(case, cuts):
    parts = np.split(np.arange(len(case.X)), sorted(int(cut * len(case.X)) for cut in cuts))
    assert_matches(case, *summed_in_parts(case, parts))


@given(cases() | long_cases(), st.integers(0, 2**32))
def test_reordering_the_examples_changes_nothing(case, seed):
    order = np.random.default_rng(seed).permutation(len(case.X))
    assert_matches(case, *run(replace(case, X=case.X[order], Y=case.Y[order], sample_weight=weights_of(case)[order])))


@given(cases(), st.sampled_from("CF"))
def test_roll_undoes_unroll(case, order):
    back = mb.roll(mb.unroll(case.thetas, order), case.sizes, order)
    assert [(t.dtype, t.tolist()) for t in back] == [(t.dtype, t.tolist()) for t in case.thetas]
