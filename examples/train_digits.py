"""Train on three quarters of scikit-learn's handwritten digits, and score on the rest."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import manualbp as mb

pixels, labels = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(pixels / 16, labels, stratify=labels, random_state=0)

net = mb.Network.random([64, 64, 10], hidden="tanh", output="softmax", seed=0)
fit = mb.train(net, X, y, lam=0.1, method="lbfgs", max_epochs=200)

accuracy = (mb.predict(fit.network, X_test).argmax(axis=1) == y_test).mean()
print(f"Held-out accuracy: {accuracy:.1%} after {len(fit.history)} iterations")
