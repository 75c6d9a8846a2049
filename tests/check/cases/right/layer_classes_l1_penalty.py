import numpy as np

np.random.seed(0)


class Layer_Dense:
    def __init__(self, n_inputs, n_neurons):
        self.weights = 0.3 * np.random.randn(n_inputs, n_neurons)
        self.biases = np.zeros((1, n_neurons))

    def forward(self, inputs):
        self.inputs = inputs
        self.output = np.dot(inputs, self.weights) + self.biases

    def backward(self, dvalues):
        self.dweights = np.dot(self.inputs.T, dvalues)
        dL1 = np.ones_like(self.weights)
        dL1[self.weights < 0] = -1
        self.dweights += 1e-3 * dL1
        self.dbiases = np.sum(dvalues, axis=0, keepdims=True) + 2 * 5e-4 * self.biases
        self.dinputs = np.dot(dvalues, self.weights.T)


class Optimizer_SGD:
    iterations = 0

    def update_params(self, layer):
        rate = 0.5 * (1.0 / (1.0 + 1e-2 * self.iterations))
        if not hasattr(layer, "weight_momentums"):
            layer.weight_momentums = np.zeros_like(layer.weights)
            layer.bias_momentums = np.zeros_like(layer.biases)
        layer.weight_momentums = 0.5 * layer.weight_momentums - rate * layer.dweights
        layer.bias_momentums = 0.5 * layer.bias_momentums - rate * layer.dbiases
        layer.weights += layer.weight_momentums
        layer.biases += layer.bias_momentums


X = np.random.randn(30, 2)
y = (X[:, 0] > 0) * 1 + (X[:, 1] > 0)
dense1, dense2, optimizer = Layer_Dense(2, 8), Layer_Dense(8, 3), Optimizer_SGD()
for epoch in range(101):
    dense1.forward(X)
    dense2.forward(np.maximum(0, dense1.output))
    exp_values = np.exp(dense2.output - np.max(dense2.output, axis=1, keepdims=True))
    probs = exp_values / np.sum(exp_values, axis=1, keepdims=True)
    data_loss = np.mean(-np.log(np.clip(probs, 1e-7, 1 - 1e-7)[range(30), y]))
    reg_loss = sum(1e-3 * np.sum(np.abs(l.weights)) + 5e-4 * np.sum(l.biases * l.biases) for l in (dense1, dense2))
    if not epoch % 25:
        print(f"loss: {data_loss + reg_loss:.3f} (data {data_loss:.3f}, reg {reg_loss:.3f})")
    dense2.backward((probs - np.eye(3)[y]) / 30)
    drelu = dense2.dinputs.copy()
    drelu[dense1.output <= 0] = 0
    dense1.backward(drelu)
    optimizer.update_params(dense1)
    optimizer.update_params(dense2)
    optimizer.iterations += 1
