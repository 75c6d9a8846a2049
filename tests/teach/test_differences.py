import numpy as np
import pytest

import manualbp as mb
from manualbp.teach import numerical_gradient

X, Y = np.array([[1.0, -2], [0.5, 3], [0, 1]]), [0, 2, 1]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("hidden", ["tanh", mb.Activation(np.sin, np.cos)])
def test_it_agrees_with_backprop(hidden, dtype):
    net = mb.Network.random([2, 4, 3], hidden, "softmax", seed=0, dtype=dtype)
    exact = mb.Network([theta.astype(float) for theta in net.thetas], hidden, "softmax")
    gradients = numerical_gradient(net, X.astype(dtype), Y, 0.7)
    assert [gradient.shape for gradient in gradients] == [(4, 3), (3, 5)]
    truncation = 1e-4**2 / 6 * 3**3  # ε²/6 times the third derivative, which grows as the cube of the largest input
    assert mb.unroll(gradients) == pytest.approx(mb.unroll(mb.cost_and_gradient(exact, X, Y, 0.7)[1]), abs=truncation)


def test_it_is_the_central_difference():
    (gradient,) = numerical_gradient(mb.Network([[[0.0, 1.0]]]), [[2]], [1], epsilon=0.5)
    assert gradient[0, 1] == pytest.approx(np.log1p(np.exp(-3)) - np.log1p(np.exp(-1)))


@pytest.mark.parametrize("epsilon", [0, -1e-4, np.nan, "small"])
def test_a_bad_step_is_refused(epsilon):
    with pytest.raises((ValueError, TypeError), match="epsilon is"):
        numerical_gradient(mb.Network([[[0.0, 1.0]]]), [[2]], [1], epsilon=epsilon)
