"""Classes to grade: students' files, as a folder or a zip, and the table that comes back."""

import csv
import io
import zipfile

from submissions import source

NG = source("ng.py")
HELPERS, MAIN = NG[: NG.index("def nnCost")], "from helpers import *\n" + NG[NG.index("def nnCost") :]
ON_BIAS = source("ng.py", ("G[:, 1:] += lambda_ / m * T[:, 1:]", "G += lambda_ / m * T"))


def doing(line):
    return "import ctypes, os, sys\n" + source("ng.py", ("    m = X", f"    {line}\n    m = X"))


def a_class(folder, files):
    for name, content in files.items():
        path = folder / "class" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / "class"


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def a_zip(folder, files):
    (folder / "download.zip").write_bytes(zipped(files))
    return folder / "download.zip"


def rows_in(path, key="submission"):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {each[key]: each for each in csv.DictReader(file)}


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


# Two training scripts, each with the edits that make it wrong. One has no def at all.
LOOP = """\
import numpy as np

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 3))
y = (X[:, :1] * X[:, 1:2] > 0).astype(float)
W1, b1 = rng.normal(size=(3, 6)), np.zeros(6)
W2, b2 = rng.normal(size=(6, 1)), np.zeros(1)
for epoch in range(20000):
    a = np.tanh(X @ W1 + b1)
    p = 1 / (1 + np.exp(-(a @ W2 + b2)))
    loss = -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))
    d2 = (p - y) / len(X)
    d1 = d2 @ W2.T * (1 - a**2)
    W2 -= 0.5 * a.T @ d2
    b2 -= 0.5 * d2.sum(axis=0)
    W1 -= 0.5 * X.T @ d1
    b1 -= 0.5 * d1.sum(axis=0)
    if epoch % 1000 == 0:
        print(loss)
"""
NO_SLOPE = ("W2.T * (1 - a**2)", "W2.T")
NETWORK = """\
import numpy as np


class Network:
    def __init__(self, sizes):
        self.W = [np.random.randn(i, o) / np.sqrt(i) for i, o in zip(sizes, sizes[1:])]
        self.b = [np.zeros(o) for o in sizes[1:]]

    def forward(self, X):
        self.a = [X]
        for W, b in zip(self.W[:-1], self.b):
            self.a.append(np.maximum(self.a[-1] @ W + b, 0))
        e = np.exp(self.a[-1] @ self.W[-1] + self.b[-1])
        return e / e.sum(axis=1, keepdims=True)

    def train(self, X, Y, rate):
        p = self.forward(X)
        delta = (p - Y) / len(X)
        for l in reversed(range(len(self.W))):
            back = delta @ self.W[l].T * (self.a[l] > 0)
            self.W[l] -= rate * self.a[l].T @ delta
            self.b[l] -= rate * delta.sum(axis=0)
            delta = back
        return -np.sum(Y * np.log(p)) / len(X)
"""
TRAINING = """
X = np.random.randn(40, 5)
Y = np.eye(3)[X[:, :3].argmax(axis=1)]
net = Network([5, 6, 4, 3])
for epoch in range(5000):
    for start in range(0, len(X), 10):
        print(net.train(X[start : start + 10], Y[start : start + 10], 0.1))
"""
EARLY = ("delta = back", "delta = delta @ self.W[l].T * (self.a[l] > 0)")
