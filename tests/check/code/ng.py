import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def slope(z):
    return sigmoid(z) * (1 - sigmoid(z))


def nnCostFunction(nn_params, input_layer_size, hidden_layer_size, num_labels, X, y, lambda_):
    cut = hidden_layer_size * (input_layer_size + 1)
    T1 = nn_params[:cut].reshape(hidden_layer_size, input_layer_size + 1)
    T2 = nn_params[cut:].reshape(num_labels, hidden_layer_size + 1)
    m = X.shape[0]
    Y = np.eye(num_labels)[y - 1]
    D1, D2 = np.zeros(T1.shape), np.zeros(T2.shape)
    total = 0
    for i in range(m):
        a1 = np.append(1, X[i])
        z2 = T1 @ a1
        a2 = np.append(1, sigmoid(z2))
        z3 = T2 @ a2
        h = sigmoid(z3)
        total += np.sum(-Y[i] * np.log(h) - (1 - Y[i]) * np.log(1 - h))
        d3 = h - Y[i]
        d2 = (T2[:, 1:].T @ d3) * slope(z2)
        D1 += np.outer(d2, a1)
        D2 += np.outer(d3, a2)
    J = total / m
    J += lambda_ / (2 * m) * (np.sum(T1[:, 1:] ** 2) + np.sum(T2[:, 1:] ** 2))
    G1, G2 = D1 / m, D2 / m
    for G, T in [(G1, T1), (G2, T2)]:
        G[:, 1:] += lambda_ / m * T[:, 1:]
    return J, np.concatenate([G1.ravel(), G2.ravel()])
