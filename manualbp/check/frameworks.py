"""Code in PyTorch or JAX is not followed. Say so, with that library's own gradient check in the user's names."""

import ast
import re
from collections import Counter
from collections.abc import Sequence, Set

from manualbp.check.calls.roles import mentions
from manualbp.check.failure import Cause
from manualbp.check.report.report import Report
from manualbp.check.source.outline import Outline, last_name, stepped

LIBRARIES = {"torch": "PyTorch", "jax": "JAX"}
AUTODIFF = {"torch": {"backward", "grad"}, "jax": {"grad", "value_and_grad"}}
PASTE = "Its own gradient check does. Paste this at the end of the file, with the shapes that you use:\n\n"


def not_followed(contents: Outline, source: str) -> Report | None:
    """None unless the code computes with one of them. A program may import one just for its data."""
    nodes, uses = contents.nodes, _uses(contents.nodes)
    module = max(LIBRARIES, key=uses.__getitem__)
    if not uses[module]:
        return None
    opening = f"It is {LIBRARIES[module]} code, which this checker does not follow."
    if lines := [line for node in nodes for line in _torch_check(node) + _jax_check(node)]:
        return Report("unchecked", f"{opening} {PASTE}" + "\n".join(lines), source=source)
    own = contents.definitions
    calls = [node for node in nodes if isinstance(node, ast.Call) and last_name(node.func) in AUTODIFF[module] - own]
    if calls and not _has_gradients_by_hand(nodes):
        reason = f"It has no backprop by hand: {LIBRARIES[module]} takes its gradients, in {ast.unparse(calls[0]):.60}."
        return Report("unchecked", reason, source=source, cause=Cause.NOT_FOUND)
    if uses[module] > uses["numpy"]:
        return Report("unchecked", f"{opening} {_comparison(module, nodes)}", source=source)
    return None


def is_all_in_a_framework(contents: Outline) -> bool:
    uses = _uses(contents.nodes)
    return any(uses[module] for module in LIBRARIES) and not uses["numpy"]


def _uses(nodes: Sequence[ast.AST]) -> Counter[str]:
    """How often the code names something that it imports from each package."""
    packages = {}
    for node in nodes:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            package = (getattr(node, "module", None) or alias.name).partition(".")[0]
            packages[alias.asname or alias.name.partition(".")[0]] = package
    return Counter(packages[node.id] for node in nodes if isinstance(node, ast.Name) and node.id in packages)


def _torch_check(node: ast.AST) -> list[str]:
    """For a torch.autograd.Function. An argument for which `backward` returns None is a plain number."""
    if not (isinstance(node, ast.ClassDef) and "Function" in map(last_name, node.bases)):
        return []
    methods = {each.name: each for each in node.body if isinstance(each, ast.FunctionDef)}
    if not {"forward", "backward"} <= methods.keys():
        return []
    names = [each.arg for each in methods["forward"].args.args][0 if "setup_context" in methods else 1 :]
    returned = [
        getattr(each.value, "elts", []) for each in ast.walk(methods["backward"]) if isinstance(each, ast.Return)
    ]
    fixed = {
        name for items in returned for name, item in zip(names, items, strict=False) if ast.unparse(item) == "None"
    }
    return [
        "import torch",
        *_inputs(node, names, fixed, "torch.randn({}, dtype=torch.double, requires_grad=True)"),
        f"torch.autograd.gradcheck({node.name}.apply, [{', '.join(names)}])",
    ]


def _jax_check(node: ast.AST) -> list[str]:
    """For a function with a rule of its own. The numbers in its decorator are those of the plain arguments."""
    rules = [
        text for text in map(ast.unparse, getattr(node, "decorator_list", [])) if re.search("custom_(vjp|jvp)", text)
    ]
    if not (isinstance(node, ast.FunctionDef) and rules):
        return []
    names = [each.arg for each in node.args.args]
    fixed = {name for number, name in enumerate(names) if str(number) in re.findall(r"\d+", rules[0])}
    free = ", ".join(name for name in names if name not in fixed)
    return [
        "import jax.test_util, numpy",
        'jax.config.update("jax_enable_x64", True)',
        *_inputs(node, names, fixed, "jax.numpy.array(numpy.random.randn({}))"),
        f'jax.test_util.check_grads(lambda {free}: {node.name}({", ".join(names)}), ({free},), 1, ["rev"])',
    ]


def _inputs(node: ast.AST, names: Sequence[str], fixed: Set[str], array: str) -> list[str]:
    """Sizes of 4 throughout fit whichever way the code multiplies. Weights that enter no product are a vector."""
    has_product = re.search(r" @ |\b(mm|matmul|dot|linear|einsum)\(", ast.unparse(node))
    vectors = "b bias beta gamma scale shift" + ("" if has_product else " w weight")
    shapes = {name: "4" if mentions(name, vectors) else "4, 4" for name in names}
    return [f"{name} = {0.5 if name in fixed else array.format(shapes[name])}" for name in names]


def _has_gradients_by_hand(nodes: Sequence[ast.AST]) -> bool:
    """Whether arithmetic is assigned to a name such as grad_h, or to dh beside an h."""
    assigned = [(last_name(node.targets[0]), node.value) for node in nodes if isinstance(node, ast.Assign)]
    derivatives = {prefix + name for name, _ in assigned for prefix in ("d", "d_")}
    computed = [
        name
        for name, value in assigned
        if isinstance(value, ast.BinOp) and "grad" not in map(last_name, ast.walk(value))
    ]
    return any(name in derivatives or mentions(name, "grad delta nabla") for name in computed)


def _comparison(module: str, nodes: Sequence[ast.AST]) -> str:
    """For a loop that steps each array by `rate * gradient`, of a loss that has a name."""
    updates = [(node, step) for node in nodes if (step := stepped(node)) and isinstance(step[1], ast.BinOp)]
    losses = [
        each.value
        for each in nodes
        if isinstance(each, ast.Assign) and mentions(last_name(each.targets[0]), "loss cost")
    ]
    if module == "jax" or not (updates and losses):
        call = "jax.grad(loss_function)(weights)" if module == "jax" else "torch.autograd.grad(loss, weights)"
        return f"Compare your gradients with its own, which are {call}."
    weights = ", ".join(ast.unparse(target) for _, (target, _) in updates)
    gradients = ", ".join(ast.unparse(getattr(step, "right", step)) for _, (_, step) in updates)
    loss, line = ast.unparse(losses[0]).removesuffix(".item()"), getattr(updates[0][0], "lineno", 0)
    return (
        f"Its own autodiff can check you. Paste the first line before the loop, and the rest before line {line}:\n\n"
        f"for each in [{weights}]: each.requires_grad_()\n"
        f"true = torch.autograd.grad({loss}, [{weights}])\n"
        f"torch.testing.assert_close([{gradients}], list(true), rtol=1e-3, atol=1e-4)\n"
        'raise SystemExit("The gradients agree.")'
    )
