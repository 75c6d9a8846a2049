"""PyTorch and JAX code is told so, with a check of that library's that really runs."""

import subprocess
import sys

import pytest

from manualbp.check import check
from manualbp.check.frameworks import not_followed
from manualbp.check.source.outline import outline
from submissions import CASES, source, written

FOLDER = CASES / "frameworks"


def reason(path):
    return not_followed(outline(path), path.name).reason


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("torch_swish_function.py", ["PyTorch", "torch.autograd.gradcheck(Swish.apply, [x])"]),
        ("torch_layernorm_function.py", ["PyTorch", "eps = 0.5", "LayerNormFunction.apply, [x, weight, bias, eps]"]),
        ("torch_tensor_regression.py", ["PyTorch", "torch.autograd.grad((y_pred - y).pow(2).sum(), [w1, b1, w2, b2])"]),
        ("torch_sequential_classifier.py", ["no backprop by hand", "loss.backward()"]),
        ("jax_fused_dense.py", ["JAX", "check_grads(lambda x, w, b: dense_softplus(beta, x, w, b)"]),
    ],
)
def test_the_reason_has_the_users_names(name, words):
    assert all(each in reason(FOLDER / name) for each in words), reason(FOLDER / name)


def test_gradients_by_hand_beside_autodiff_are_not_denied(tmp_path):
    text = (FOLDER / "torch_tensor_regression.py").read_text() + "y_pred.sum().backward()\n"
    assert "does not follow" in reason(written(tmp_path / "a.py", text))


def test_a_library_that_only_gives_the_data_is_no_reason(tmp_path):
    path = written(tmp_path / "a.py", "import torch\ndata = torch.load('a.pt')\n" + source("script.py"))
    assert not_followed(outline(path), "a.py") is None


@pytest.mark.slow
def test_a_whole_check_gives_that_reason_and_asks_for_nothing():
    report = check(FOLDER / "jax_fused_dense.py")
    assert (report.verdict, report.reason) == ("unchecked", reason(FOLDER / "jax_fused_dense.py"))


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(FOLDER.glob("*[!r].py")), ids=lambda path: path.name)
def test_the_pasted_lines_pass_right_code_and_fail_wrong_code(path, tmp_path):
    pytest.importorskip(path.name.partition("_")[0])
    words, pasted = reason(path).split("\n\n")
    lines = path.read_text().splitlines()
    if "before line" in words:
        first, *rest = pasted.splitlines()
        update = int(words.removesuffix(":").rpartition(" ")[2]) - 1
        lines[update:update] = [f"    {line}" for line in rest]
        lines.insert(next(n for n, line in enumerate(lines) if line.startswith("for ")), first)
    else:
        lines.append(pasted)
    run = subprocess.run([sys.executable, written(tmp_path / "a.py", "\n".join(lines))], capture_output=True, text=True)
    if path.with_suffix(".fixed.py").exists():
        assert "Jacobian mismatch" in run.stderr or "not close" in run.stderr, run.stderr
    else:
        assert "Traceback" not in run.stderr, run.stderr
