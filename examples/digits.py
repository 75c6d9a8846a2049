"""The gradient of a 64-32-10 network on scikit-learn's 1,797 handwritten digits, by hand and by JAX."""

import numpy as np
from sklearn.datasets import load_digits

import manualbp as mb
import manualbp_reference
from manualbp.verify import Case, assert_matches

pixels, labels = load_digits(return_X_y=True)
X, Y, lam = pixels / 16, np.eye(10)[labels], 1.0
net = mb.Network.random([64, 32, 10], seed=0)

J, gradients = mb.cost_and_gradient(net, X, Y, lam)
jax = manualbp_reference.evaluate(net.thetas, X, Y, lam)

print(f"{'':16}{'by hand':>22}{'JAX':>22}")
print(f"{'cost':16}{J:22.15f}{jax.cost:22.15f}")
for l, (ours, theirs) in enumerate(zip(gradients, jax.gradients, strict=True), start=1):
    for i, j in [(0, 0), (3, 20), (9, 30)]:
        print(f"{f'dJ/dTheta{l}[{i},{j}]':16}{ours[i, j]:22.15f}{theirs[i, j]:22.15f}")
difference = np.abs(mb.unroll(gradients) - mb.unroll(jax.gradients))
print(f"The largest difference in all {difference.size:,} entries is {difference.max():.1e}.")

assert_matches(Case(net.thetas, X, Y, lam), J, gradients)
print("Every entry is within its rounding bound.")
