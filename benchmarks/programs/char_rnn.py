"""A character RNN that carries its state from chunk to chunk, with clipping and Adagrad."""

import numpy as np

np.random.seed(17)
text = "abcabdabcadbb"
alphabet = sorted(set(text))
codes = [alphabet.index(ch) for ch in text]
vocab = len(alphabet)
hidden_size, chunk, learning_rate = 5, 4, 0.1

U = np.random.randn(hidden_size, vocab) * 0.4
W = np.random.randn(hidden_size, hidden_size) * 0.4
V = np.random.randn(vocab, hidden_size) * 0.4
b, c = np.zeros((hidden_size, 1)), np.zeros((vocab, 1))


def through_time(inputs, targets, state):
    xs, hs, ps = [], [state], []
    loss = 0
    for t in range(len(inputs)):
        xs.append(np.eye(vocab)[:, [inputs[t]]])
        hs.append(np.tanh(U @ xs[t] + W @ hs[t] + b))
        scores = np.exp(V @ hs[t + 1] + c)
        ps.append(scores / np.sum(scores))
        loss -= np.log(ps[t][targets[t], 0])

    dU, dW, dV, db, dc = (np.zeros_like(p) for p in (U, W, V, b, c))
    # Backward pass
    later = np.zeros_like(state)
    for t in reversed(range(len(inputs))):
        dy = np.copy(ps[t])
        dy[targets[t]] -= 1
        dV += dy @ hs[t + 1].T
        dc += dy
        dh = V.T @ dy + later
        draw = (1 - hs[t + 1] * hs[t + 1]) * dh
        db += draw
        dU += draw @ xs[t].T
        dW += draw @ hs[t].T
        later = W.T @ draw

    return loss, [dU, dW, dV, db, dc], hs[-1]


memory = [np.zeros_like(p) for p in (U, W, V, b, c)]
for epoch in range(22):
    h = np.zeros((hidden_size, 1))
    for at in range(0, len(codes) - 1, chunk):
        # One step
        chunk_loss, grads, h = through_time(codes[at : at + chunk], codes[at + 1 : at + chunk + 1], h)

        # Update
        for param, grad, mem in zip([U, W, V, b, c], grads, memory):
            np.clip(grad, -1, 1, out=grad)
            mem += grad * grad
            param -= learning_rate * grad / np.sqrt(mem + 1e-8)

    print("epoch", epoch, "loss", chunk_loss)
