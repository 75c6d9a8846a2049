"""No NumPy: lists of floats, and a loop for every sum."""

import math
import random

random.seed(7)
N_IN, N_HID, N_OUT = 2, 3, 2
RATE = 0.5
patterns = [([0.1, 0.9], [1, 0]), ([0.8, 0.7], [0, 1]), ([0.9, 0.2], [1, 0]), ([0.2, 0.1], [0, 1])]

w1 = [[random.uniform(-1, 1) for _ in range(N_IN)] for _ in range(N_HID)]
b1 = [random.uniform(-1, 1) for _ in range(N_HID)]
w2 = [[random.uniform(-1, 1) for _ in range(N_HID)] for _ in range(N_OUT)]
b2 = [random.uniform(-1, 1) for _ in range(N_OUT)]


def neuron(weights, bias, inputs):
    total = bias
    for weight, value in zip(weights, inputs):
        total += weight * value
    return 1 / (1 + math.exp(-total))


for epoch in range(40):
    epoch_error = 0
    for x, target in patterns:
        # One step
        hidden = [neuron(w1[j], b1[j], x) for j in range(N_HID)]
        output = [neuron(w2[k], b2[k], hidden) for k in range(N_OUT)]
        error = sum((target[k] - output[k]) ** 2 for k in range(N_OUT)) / 2
        epoch_error += error

        # Backward pass
        out_delta = [(target[k] - output[k]) * output[k] * (1 - output[k]) for k in range(N_OUT)]
        hid_delta = []
        for j in range(N_HID):
            blame = 0.0
            for k in range(N_OUT):
                blame += out_delta[k] * w2[k][j]
            hid_delta.append(blame * hidden[j] * (1 - hidden[j]))

        # Update
        for k in range(N_OUT):
            for j in range(N_HID):
                w2[k][j] += RATE * out_delta[k] * hidden[j]
            b2[k] += RATE * out_delta[k]
        for j in range(N_HID):
            for i in range(N_IN):
                w1[j][i] += RATE * hid_delta[j] * x[i]
            b1[j] += RATE * hid_delta[j]

    if epoch % 10 == 0:
        print("error", epoch_error)
