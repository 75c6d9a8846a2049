"""A convolution and a max pool written as loops, trained on one image at a time."""

import numpy as np

np.random.seed(15)
images = np.random.randn(4, 5, 5) * 0.5
labels = [0, 1, 0, 1]
images[0::2, 2, :] += 1
images[1::2, :, 2] += 1
lr = 0.1

filters = np.random.randn(2, 2, 2) * 0.5
filter_bias = np.zeros(2)
W = np.random.randn(8, 2) * 0.4
b = np.zeros(2)

for epoch in range(6):
    total = 0
    for image, label in zip(images, labels):
        # One step
        conv = np.zeros((2, 4, 4))
        for f in range(2):
            for i in range(4):
                for j in range(4):
                    conv[f, i, j] = np.sum(image[i : i + 2, j : j + 2] * filters[f]) + filter_bias[f]
        maps = np.tanh(conv)
        pooled = np.zeros((2, 2, 2))
        for i in range(2):
            for j in range(2):
                pooled[:, i, j] = maps[:, 2 * i : 2 * i + 2, 2 * j : 2 * j + 2].max(axis=(1, 2))
        flat = pooled.flatten()
        exps = np.exp(flat @ W + b)
        probs = exps / exps.sum()
        loss = -np.log(probs[label])
        total += loss

        # Backward pass
        d_logits = probs.copy()
        d_logits[label] -= 1
        d_pooled = (W @ d_logits).reshape(pooled.shape)
        d_filters = np.zeros_like(filters)
        d_conv = np.zeros_like(conv)
        for f in range(2):
            for i in range(4):
                for j in range(4):
                    if maps[f, i, j] == pooled[f, i // 2, j // 2]:
                        d_conv[f, i, j] = d_pooled[f, i // 2, j // 2] * (1 - maps[f, i, j] ** 2)
                    d_filters[f] += d_conv[f, i, j] * image[i : i + 2, j : j + 2]

        # Update
        W -= lr * np.outer(flat, d_logits)
        b -= lr * d_logits
        filters -= lr * d_filters
        filter_bias -= lr * d_conv.sum(axis=(1, 2))

    print("epoch", epoch, "loss", total / len(images))
