"""No NumPy: a neuron is a dict, and its last weight is its bias."""

from math import tanh
from random import gauss, seed


def make_layer(n_inputs, n_neurons):
    return [{"w": [gauss(0, 0.6) for _ in range(n_inputs + 1)]} for _ in range(n_neurons)]


def predict(net, row):
    for layer in net:
        for unit in layer:
            unit["inputs"] = row
            unit["out"] = tanh(sum(w * v for w, v in zip(unit["w"], row)) + unit["w"][-1])
        row = [unit["out"] for unit in layer]
    return row


def assign_blame(net, wanted):
    # Backward pass
    for depth in reversed(range(len(net))):
        for j, unit in enumerate(net[depth]):
            if depth == len(net) - 1:
                signal = unit["out"] - wanted[j]
            else:
                signal = sum(above["w"][j] * above["delta"] for above in net[depth + 1])
            unit["delta"] = signal * (1.0 - unit["out"] ** 2)


def adjust(net, step_size):
    # Update
    for layer in net:
        for unit in layer:
            for i in range(len(unit["inputs"])):
                unit["w"][i] -= step_size * unit["delta"] * unit["inputs"][i]
            unit["w"][-1] -= step_size * unit["delta"]


seed(8)
rows = [([0.5, -1.0], [0.8, -0.3]), ([-0.7, 0.3], [-0.6, 0.5]), ([0.9, 0.6], [0.1, 0.7])]
network = [make_layer(2, 3), make_layer(3, 2)]
for epoch in range(30):
    running = 0.0
    for features, expected in rows:
        # One step
        guess = predict(network, features)
        squared = sum((g - e) ** 2 for g, e in zip(guess, expected))
        running += squared
        assign_blame(network, expected)
        adjust(network, step_size=0.2)
    print(f"epoch={epoch} error={running:.3f}")
