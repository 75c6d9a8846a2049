"""Advice for those who check their own code. A student's feedback goes without it."""

SHOW_ADAPTER = """\
Add the few lines that train it, and check it again. Or add an adapter to the file:

def adapter(thetas, X, Y, lam):
    # thetas: a list of (units, inputs + 1) matrices, bias first. X is (m, n), Y is (m, K).
    ...  # hand them to your code, and run it once
    return cost, gradients  # gradients: a list shaped like thetas"""
OVERFLOWS = "It overflows once an output saturates. For large weights, take the cost from z, not from ln h."
