"""A watched program gets NumPy's own values, and the tape says truly how they came about."""

import ast
import builtins
import io
import random
import sys
import warnings
from contextlib import redirect_stdout, suppress
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manualbp.check.record.pacing import Enough
from manualbp.check.record.recorder import Recorder
from manualbp.check.record.rewrite import install_hooks, rewritten
from manualbp.check.record.tape import DECIDED, ESCAPE, GIVEN, LOST, MARKS, REDRAWN, SAMPLED
from manualbp.check.record.traced import traced_in
from manualbp.verify import operations

START = """
import collections, copy, datetime, fractions, json, math, random, statistics, struct, time
import numpy as np
import pandas as pd
import scipy.sparse
import scipy.special
from numpy.lib.stride_tricks import as_strided
rng = np.random.default_rng({seed})
a, b = (3 * rng.normal(size=(2, 3, 3))).astype({dtype!r})
w = rng.normal(size=(3, 3))
x = float(a[0, 0])
mask, counts = np.eye(3) > 0, np.arange(9).reshape(3, 3)
def show(r):
    print(type(r).__name__, getattr(r, "dtype", ""), r, repr(r), r.tolist() if isinstance(r, np.ndarray) else "")
"""

# Each leaves in `r` something that was computed from `a`, and can be followed back to it.
FOLLOWED = [
    "r = a * 0.1 + w",
    "r = a.copy(); r -= 0.1 * w",
    "r = a.copy(); r @= b",
    "r = b.copy(); r[1] = a[0] * w[0]",
    "r = b.copy(); r.flat[::4] = a[0]",
    "r = a.copy(); r.shape = (9,)",
    "r = a.copy(); r.sort(axis=0)",
    "r = a.copy(); r.resize((2, 5), refcheck=False)",
    "r = (a * w).astype(np.float32)",
    "r = np.array(a * w, 'float16')",
    "r = np.asarray(a, dtype=float); r[0] = 1",
    "r = np.float32(x * 0.1)",
    "r = np.round(a, 1)",
    "r = a.round(decimals=3)",
    "r = round(x, 2)",
    "r = np.floor(a)",
    "r = a.astype(int) * 2 @ w",
    "r = np.zeros_like(counts); r[:, 1] = a[0] + 0.25; r = r.T @ w",
    "r = np.zeros_like(counts); r[0, 1] = x + 0.25; r = r[0, 1] * 2 * 0.5",
    "r = np.vectorize(lambda v: 0 if v == a[0, 0] else v)(a)",
    "r = np.vectorize(lambda u, v: u * math.tanh(v))(a.T, w[0])",
    "r = np.vectorize(lambda v: max(0, v), otypes=[np.float32])(a)",
    "r = np.apply_along_axis(lambda row: np.outer(row, row), 0, a)",
    "r = np.apply_along_axis(func1d=np.sum, axis=1, arr=a)",
    "r = np.insert(arr=a, obj=0, values=1, axis=1)",
    "r = np.insert(b, 1, axis=0, values=a[0] * w[0])",
    "r = np.append(arr=b, values=a, axis=0)",
    "r = np.concatenate((a, w), axis=1, dtype=np.float32)",
    "r = np.concatenate((a, b), out=np.empty((6, 3)))",
    "r = np.stack(collections.deque([a, b]))",
    "r = np.c_[a, np.ones(3)]",
    "r = np.r_['0,2', a[0], b[0]]",
    "r = np.pad(array=a, pad_width=1, constant_values=0.7)",
    "r = np.pad(b, ((1, 0), (0, 2)), 'constant', constant_values=(x, 2))",
    *(f"r = np.pad(a, 2, mode={mode!r})" for mode in ("edge", "reflect", "symmetric", "wrap", "linear_ramp")),
    *(f"r = np.pad(a, 1, {mode!r})" for mode in ("mean", "median", "maximum", "minimum")),
    "r = np.pad(a, 1, 'reflect', reflect_type='odd')",
    "r = a.copy(); np.copyto(r, 0.3, where=mask)",
    "r = b.copy(); np.copyto(dst=r, src=a * w, casting='same_kind')",
    "r = b.copy(); np.putmask(r, mask, a)",
    "r = b.copy(); np.place(arr=r, mask=mask, vals=a[0, :2])",
    "r = b.copy(); np.put(r, ind=[0, 11], v=a[0, :2], mode='wrap')",
    "r = b.copy(); r.put([0, 4], a[0, 0])",
    "r = b.copy(); np.put_along_axis(r, counts[:, :1] % 3, a[:, :1], axis=1)",
    "r = b.copy(); np.fill_diagonal(r, val=a[0])",
    "r = b.copy(); r.fill(x)",
    "r = b.copy(); np.add.at(r, [0, 2, 0], a)",
    "r = a.copy(); np.subtract.at(r, ([0, 0], [1, 1]), 1)",
    "r = np.full((2, 2), fill_value=x)",
    "r = np.full_like(b, x)",
    "r = np.select([mask, ~mask & (counts > 3)], [a, b], default=0.5)",
    "r = np.take(a, indices=[2, 0], axis=1)",
    "r = np.broadcast_arrays(b[0], a)[1]",
    "r = as_strided(a, shape=(2, 2, 3), strides=(a.strides[0], *a.strides))",
    "r = np.linalg.multi_dot([a[0], b, w, w[1]])",
    "r = np.linalg.multi_dot(arrays=(a, b))",
    "r = np.dot(a=a, b=b)",
    "r = np.dot(a, b, np.empty_like(a))",
    "r = np.einsum('ij,kj->ik', a, b, optimize=True)",
    "r = np.multiply.outer(a[0], b)",
    "r = np.subtract.outer(a[0], b[0])",
    "r = np.add.reduce(a)",
    "r = np.maximum.reduce(a, axis=1, keepdims=True)",
    "r = np.add.reduce([a, b, w])",
    "r = np.multiply.accumulate(a / 3, axis=1)",
    "r = np.logaddexp.reduce(a[0])",
    "r = np.sum(a=a, axis=0, dtype=np.float64)",
    "r = a.mean(0, np.float32)",
    "r = np.linalg.norm(x=a, axis=1)",
    "r = np.clip(a, a_max=1, a_min=None)",
    "r = a.clip(min=0)",
    "r = a.copy(); np.clip(r, -1, 1, r)",
    "r = np.where(mask, a, 0)",
    "r = np.divide(a, b, out=np.ones_like(a), where=mask)",
    "r = a.copy(); np.tanh(r, r)",
    "r = scipy.special.softmax(a, axis=1)",
    "r = divmod(a, 2)",
    "r = divmod(7, x)",
    "r = np.divmod(a, 2)",
    "r = [max(0, -abs(x)), min(x, 9.5, 99)]",
    "r = math.fsum(v / 3 for v in a[0])",
    "r = math.log(abs(x), 2)",
    "r = np.asmatrix(a) * np.asmatrix(b)",
    "r = scipy.sparse.csr_matrix(counts).dot(a)",
    "r = scipy.sparse.csr_matrix(counts) @ a",
    "r = pd.DataFrame(counts) @ a",
    "r = [x, 2 * x, 1.5] - counts[0]",
    "r = counts * [x, 2 * x, 1.5]",
    "r = counts @ list(a)",
    "r = [x] * len(a) + [x]",
    "r = a @ scipy.sparse.csr_matrix(np.eye(3))",
    "r = pd.DataFrame(counts).dot(a).T",
    "r = pd.DataFrame(counts).dot(a).sum(axis=0).to_numpy()",
    "r = pd.DataFrame(counts).dot(a); r -= 1; r = r[1]",
    "r = np.array([a, a[0, :2]], dtype=object) * 2",
    "r = a.tolist()",
    "r = copy.deepcopy(a.T)",
    "r = a.copy(); rng.shuffle(r, axis=1)",
    "r = rng.permutation(a)",
    "r = a.copy(); random.shuffle(r)",
]

# Each leaves this mark, whose operands come from `a`.
MARKED = {
    DECIDED: [
        "r = a > 0",
        "r = np.isnan(a)",
        "r = a.argmax(axis=1)",
        "r = np.where(a)",
        "r = bool(x)",
        "r = int(x)",
        "r = round(x)",
        "r = math.floor(x)",
        "r = max([x, 0.5])",
        "r = np.allclose(a, b)",
        "r = np.floor(a).astype(int)",
        "r = np.greater(a, 0, out=mask.copy())",
        "r = counts[(np.tanh(a[0]) + 1.1).astype(int)]",
        "r = [1, 2, 3][(np.tanh(a[0]) + 1.1).astype(int)[0]]",
        "r = a.astype(int) & 1",
    ],
    SAMPLED: [
        "r = rng.choice(3, p=scipy.special.softmax(a[0].astype(float)))",
        "r = np.random.normal(a, 1)",
        "r = random.choices('ab', weights=[abs(x), 1])",
    ],
    LOST: ["r = statistics.mean([x, 1.0])", "r = np.modf(a)", "r = x + fractions.Fraction(1, 3) + np.modf(x)[0]"],
    ESCAPE: [
        "r = a * 1j",
        "r = pd.DataFrame(counts) @ a; r.insert(0, 'one', 1)",
        "r = np.linalg.svd(a.astype(float))",
        "r = np.array([x, 'text'])",
        "r = struct.pack('d', x)",
        "r = datetime.timedelta(seconds=x)",
        "r = np.concatenate(collections.namedtuple('Pair', 'a b')(a, b))",
        "r = pd.DataFrame(counts).dot(a); r['name'] = list('abc')",
        "r = [counts / 2]; r[0] += a",
    ],
}

# These look at no value, or only show it.
UNMARKED = [
    "r = a.shape, np.shape(a), np.ndim(x), len(a), a.dtype, isinstance(x, float), type(a[0, 0])",
    "r = f'{x:.2f} {a}' + '%.3f' % x + str([a, x])",
    "r = time.ctime(x + 1e9)",
    "r = json.dumps({'x': x})",
]
FAILING = ["a += np.ones((2, 3, 3))", "counts += a", "np.insert(a, where=1)", "np.copyto(a, b[:2])", "range(x)"]
EVERY = [*FOLLOWED, *UNMARKED, *(line for lines in MARKED.values() for line in lines)]

TRAINING = """
w = w.astype(a.dtype)
for step in range(3):
    h = np.tanh(b @ w)
    show(np.mean((h - mask) ** 2))
    w -= 0.1 * b.T @ ((h - mask) * (1 - h**2))
    show(w)
"""


def run(text, recorder=None):
    """What it prints before a weight is redrawn, and its variables."""

    class UntilRedrawn(io.StringIO):
        def write(self, text):
            is_redrawn = recorder and any(node.name == REDRAWN for node in recorder.tape.nodes)
            return 0 if is_redrawn else super().write(text)

    names, statements = {"__name__": "__main__"}, ast.parse(text).body
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    with patch.dict(vars(builtins)), redirect_stdout(UntilRedrawn()) as printed, suppress(Enough):
        if recorder:
            recorder.below = sys._getframe()
            install_hooks(recorder)
            statements = list(map(rewritten, statements))
        with warnings.catch_warnings(action="ignore"):
            exec(compile(ast.Module(statements, []), "train.py", "exec"), names)
    return printed.getvalue(), names


def observed(line, dtype="float64"):
    """The tape, the nodes that the line computed from `a`, and the variables."""
    text, recorder = START.format(seed=0, dtype=dtype) + f"first = a.copy()\n{line}\nshow(r); show(a)", Recorder()
    printed, names = run(text, recorder)
    assert printed == run(text)[0]
    tape = recorder.tape
    start = set(tape.operand(names["first"].ids).nodes)
    return tape, tape.descendants(start, range(len(tape.nodes))), names


def values_at(tape, ids):
    return np.concatenate([node.value for node in tape.nodes], dtype=float)[ids]


def replayed(tape, node):
    operands = [values_at(tape, operand.ids) for operand in node.operands]
    if node.arguments:
        return operations.value(node.name, node.arguments, operands).ravel()
    return operations.entrywise(node.name, [np.broadcast_to(each, node.shape).ravel() for each in operands])[0]


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("line", FOLLOWED)
def test_the_trace_is_kept_and_true(line, dtype):
    tape, from_a, names = observed(line, dtype)
    results = list(traced_in(names["r"]))
    assert results and all(not from_a.isdisjoint(tape.operand(each.ids).nodes) for each in results)
    assert not {ESCAPE, LOST} & {tape.nodes[node].name for node in from_a}
    for each in [*results, names["a"]]:
        assert np.array_equal(values_at(tape, each.ids), each.value)
    for node in tape.nodes:
        if node.name not in GIVEN | MARKS:
            assert node.value.dtype == node.dtype
            rounding = float(max(np.finfo(node.dtype).eps, np.finfo(dtype).eps))
            assert replayed(tape, node) == pytest.approx(node.value, rel=100 * rounding), node.name


@pytest.mark.parametrize(("name", "line"), [(name, line) for name, lines in MARKED.items() for line in lines])
def test_where_the_trace_ends_the_tape_says_so(name, line):
    tape, from_a, _ = observed(line)
    assert {tape.nodes[node].name for node in from_a} & {LOST, *MARKS} == {name}


@pytest.mark.parametrize("line", UNMARKED)
def test_shapes_and_printing_leave_no_mark(line):
    tape, from_a, _ = observed(line)
    assert not {tape.nodes[node].name for node in from_a} & {LOST, *MARKS}


@pytest.mark.parametrize("line", FAILING)
def test_an_error_is_numpys_own(line):
    observed(f"try: {line}\nexcept (TypeError, ValueError) as error: r = repr(error)")


@pytest.mark.parametrize(
    ("line", "name", "dtype"),
    [
        ("r = a.astype('float32')", "positive", "f"),
        ("r = np.zeros(3, np.float16); r[:] = a[0]", "positive", "e"),
        ("r = a.astype('float32'); r -= w", "subtract", "f"),
        ("r = np.around(a, 2)", "round", "d"),
        ("r = a.astype(int)", "trunc", "d"),
        ("r = np.zeros_like(counts); r[:] = a", "trunc", "d"),
        ("r = np.vectorize(lambda v: 0 if v == x else v)(a)", "trunc", "d"),
    ],
)
def test_a_loss_of_precision_is_a_node(line, name, dtype):
    tape, _, names = observed(line)
    (node,) = (tape.nodes[index] for index in tape.operand(names["r"].ids).nodes)
    assert (node.name, node.dtype) == (name, dtype)


@settings(max_examples=60)
@given(st.lists(st.sampled_from(EVERY), max_size=5), st.sampled_from(["float64", "float32"]), st.integers(0, 99))
def test_a_watched_run_prints_the_same_until_a_weight_is_redrawn(lines, dtype, seed):
    feeding = "if isinstance(r, np.ndarray) and r.shape == (3, 3) and r.dtype.kind == 'f': a[:] = r + b"
    text = START.format(seed=seed, dtype=dtype) + "".join(f"{line}\nshow(r)\n{feeding}\n" for line in lines) + TRAINING
    printed, _ = run(text, Recorder())
    assert run(text)[0].startswith(printed)
    assert printed.startswith(run(text.replace("range(3):\n    h", "range(1):\n    h"))[0])
