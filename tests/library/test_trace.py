"""The gradients of one example's loss, which a Trace computes when asked."""

import jax
import numpy as np
import pytest

import manualbp as mb
import manualbp_reference
from manualbp_reference.settings import oracle_settings

NET = mb.Network.random([3, 4, 2], "gelu", "softmax", seed=0)
X, Y = np.random.default_rng(0).normal(size=(5, 3)), np.eye(2)[[0, 1, 1, 0, 1]]


def test_they_are_jaxs_without_the_penalty_or_the_sample_weights():
    def loss(thetas, x, y):
        return manualbp_reference.cost(thetas, x, y, 0, "gelu", "softmax")

    with oracle_settings():
        by_weights, by_input = jax.device_get(jax.jit(jax.vmap(jax.grad(loss, (0, 1)), (None, 0, 0)))(NET.thetas, X, Y))
    trace = mb.backprop(NET, X, Y, lam=3, sample_weight=[1, 2, 0, 4, 5])
    assert trace.input_gradient == pytest.approx(by_input, rel=1e-10)
    for ours, theirs in zip(trace.example_gradients, by_weights, strict=True):
        assert ours == pytest.approx(theirs, rel=1e-10)


def test_they_wait_to_be_asked_and_ignore_a_later_change_to_x():
    inputs = X.copy()
    trace = mb.backprop(NET, inputs, Y)
    assert not {"input_gradient", "example_gradients"} & vars(trace).keys()
    inputs[:] = 0
    assert trace.example_gradients[0].mean(axis=0) == pytest.approx(trace.gradients[0])


def test_they_keep_float32():
    trace = mb.backprop(mb.Network.random([3, 4, 2], dtype="f4"), X.astype("f4"), Y)
    assert {array.dtype.name for array in (trace.input_gradient, *trace.example_gradients)} == {"float32"}
