"""Twenty layers that are right, in as many styles."""
import numpy as np


def affine_forward(x, w, b):
    """x: (N, d_1, ..., d_k), w: (D, M), b: (M,)"""
    return x.reshape(len(x), -1) @ w + b, (x, w)


def affine_backward(dout, cache):
    x, w = cache
    return (dout @ w.T).reshape(x.shape), x.reshape(len(x), -1).T @ dout, dout.sum(axis=0)


def linear_forward(A, W, b):
    return W @ A + b, (A, W)


def linear_backward(dZ, cache):
    A, W = cache
    m = A.shape[1]
    dW, db, dA = dZ @ A.T / m, dZ.sum(axis=1, keepdims=True) / m, W.T @ dZ
    return dW, db, dA


def conv_forward(x, w, b, conv_param):
    s, p = conv_param["stride"], conv_param["pad"]
    padded = np.pad(x, ((0, 0), (0, 0), (p, p), (p, p)))
    k = w.shape[2]
    out = np.zeros((len(x), len(w), (padded.shape[2] - k) // s + 1, (padded.shape[3] - k) // s + 1))
    for n, f, i, j in np.ndindex(out.shape):
        out[n, f, i, j] = np.sum(padded[n, :, i * s : i * s + k, j * s : j * s + k] * w[f]) + b[f]
    return out, (x, padded, w, s, p)


def conv_backward(dout, cache):
    x, padded, w, s, p = cache
    k = w.shape[2]
    dpadded, dw = np.zeros_like(padded), np.zeros_like(w)
    for n, f, i, j in np.ndindex(dout.shape):
        dpadded[n, :, i * s : i * s + k, j * s : j * s + k] += dout[n, f, i, j] * w[f]
        dw[f] += dout[n, f, i, j] * padded[n, :, i * s : i * s + k, j * s : j * s + k]
    return dpadded[:, :, p : p + x.shape[2], p : p + x.shape[3]], dw, dout.sum(axis=(0, 2, 3))


def pool_forward(x, size, stride):
    out = np.zeros((*x.shape[:2], (x.shape[2] - size) // stride + 1, (x.shape[3] - size) // stride + 1))
    for i, j in np.ndindex(out.shape[2:]):
        out[:, :, i, j] = x[:, :, i * stride : i * stride + size, j * stride : j * stride + size].max(axis=(2, 3))
    return out, (x, size, stride)


def pool_backward(dout, cache):
    x, size, stride = cache
    dx = np.zeros_like(x)
    for n, c, i, j in np.ndindex(dout.shape):
        window = x[n, c, i * stride : i * stride + size, j * stride : j * stride + size]
        a, b = np.unravel_index(np.argmax(window), window.shape)
        dx[n, c, i * stride + a, j * stride + b] += dout[n, c, i, j]
    return dx


def cell_forward(xt, a_prev, parameters):
    """xt -- (n_x, m)
    a_prev -- (n_a, m)
    Wax -- (n_a, n_x)
    Waa -- (n_a, n_a)
    """
    a = np.tanh(parameters["Wax"] @ xt + parameters["Waa"] @ a_prev)
    return a, (a, xt, a_prev, parameters)


def cell_backward(da, cache):
    a, xt, a_prev, parameters = cache
    dz = da * (1 - a**2)
    return {"dWaa": dz @ a_prev.T, "dWax": dz @ xt.T, "dxt": parameters["Wax"].T @ dz, "da_prev": parameters["Waa"].T @ dz}


def squared_loss(prediction, target):
    loss, grad = np.mean((prediction - target) ** 2), 2 * (prediction - target) / target.size
    return loss, grad


def softmax_loss(W, X, y, reg):
    p = np.exp(X @ W)
    p /= p.sum(axis=1, keepdims=True)
    loss = -np.log(p[np.arange(len(X)), y]).mean() + reg * np.sum(W * W)
    p[np.arange(len(X)), y] -= 1
    dW = X.T @ p / len(X) + 2 * reg * W
    return loss, dW


class Layer:
    def forward(self, x):
        raise NotImplementedError

    def backward(self, grad):
        raise NotImplementedError


class Stepping(Layer):
    def __init__(self, n_in, n_out):
        self.weights, self.bias = np.random.randn(n_in, n_out), np.zeros(n_out)

    def forward(self, x):
        self.x = x
        return x @ self.weights + self.bias

    def backward(self, grad, lr):
        below = grad @ self.weights.T
        self.weights -= lr * (np.clip(self.x.T @ grad, -1, 1) + 0.01 * self.weights)
        self.bias -= lr * grad.sum(axis=0)
        return below


class Lazy(Layer):
    def __init__(self, units):
        self.units, self.params, self.grads = units, {}, {}

    def forward(self, x):
        if not self.params:
            self.params["W"] = np.random.randn(x.shape[1], self.units)
        self.x = x
        return x @ self.params["W"]

    def backward(self, grad):
        self.grads["W"] = self.x.T @ grad
        return grad @ self.params["W"].T


class Embedding(Layer):
    def __init__(self, vocabulary, width):
        self.table = np.random.randn(vocabulary, width)

    def forward(self, tokens):
        self.tokens = tokens
        return self.table[tokens]

    def backward(self, grad):
        self.dtable = np.zeros_like(self.table)
        np.add.at(self.dtable, self.tokens, grad)


class Norm(Layer):
    def __init__(self, features):
        self.beta, self.gamma = np.zeros(features), np.ones(features)

    def forward(self, x):
        self.spread = np.sqrt(x.var(axis=0) + 1e-5)
        self.unit = (x - x.mean(axis=0)) / self.spread
        return self.gamma * self.unit + self.beta

    def backward(self, grad):
        g = grad * self.gamma
        dx = (g - g.mean(axis=0) - self.unit * (g * self.unit).mean(axis=0)) / self.spread
        return dx, (grad * self.unit).sum(axis=0), grad.sum(axis=0)


class Dropout(Layer):
    def __init__(self, p=0.5):
        self.p, self.training = p, False

    def forward(self, x):
        if self.training:
            self.mask = np.random.rand(*x.shape) > self.p
            return x * self.mask
        return x

    def backward(self, grad):
        return grad * self.mask


class Softmax(Layer):
    def forward(self, z):
        raised = np.exp(z - z.max(axis=1, keepdims=True))
        return raised / raised.sum(axis=1, keepdims=True)

    def backward(self, grad):
        return grad


class CrossEntropy:
    def forward(self, h, y):
        self.h, self.y = h, y
        return -np.sum(y * np.log(h + 1e-9)) / len(y)

    def backward(self):
        return (self.h - self.y) / len(self.y)


class Slope:
    def forward(self, z):
        return 1 / (1 + np.exp(-z))

    def backward(self, z):
        return self.forward(z) * (1 - self.forward(z))


class Tanh:
    def up(self, x):
        self.y = np.tanh(x)
        return self.y

    def down(self, delta):
        return delta * (1 - self.y**2)


class Keeping:
    def forward(self, inputs):
        self.inputs, self.output = inputs, np.maximum(inputs, 0)

    def backward(self, dvalues):
        self.dinputs = dvalues.copy()
        self.dinputs[self.inputs <= 0] = 0


class Product:
    def forward(self, x, y):
        self.x, self.y = x, y
        return x * y

    def backward(self, dout):
        return dout * self.y, dout * self.x


class Static:
    @staticmethod
    def forward(x):
        return np.log(x), x

    @staticmethod
    def backward(dout, cache):
        return dout / cache


class Called:
    def __call__(self, x):
        self.slope = 2 * x
        return self.forward(x)

    def forward(self, x):
        return x**2

    def backward(self, grad):
        return grad * self.slope


class Sequence:
    def __init__(self, layers):
        self.layers = layers

    def forward(self, x):
        for layer in self.layers:
            x = layer.forward(x)
        return x

    def backward(self, grad):
        for layer in reversed(self.layers):
            grad = layer.backward(grad)
        return grad
