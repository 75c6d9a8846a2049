"""The common reasons that code is unchecked, each with the next step."""

NOT_FOUND = "No backprop was found that can be called"
STARTER = "Its gradient is all zeros, as in the starter code. Write the backward pass first."
SHOW_ADAPTER = """\
Add an adapter to the file, and check FILE:adapter.

def adapter(thetas, X, Y, lam):
    # thetas: a list of (units, inputs + 1) matrices, bias first. X is (m, n), Y is (m, K).
    ...  # hand them to your code, and run it once
    return cost, gradients  # gradients: a list shaped like thetas"""
UNRECOGNISED = (
    "It runs, but its numbers are not those of any network that this checker knows, nor of any known mistake. "
    "Either the forward pass or the labels are wrong, or it was called in the wrong way. An adapter settles it, "
    f"together with --hidden, --output and --loss. {SHOW_ADAPTER}"
)
OWN_RULE = (
    "It moves each weight the right way, but not by the step size times the gradient. That may be a rule of its own, "
    f"such as momentum or Adam, or a mistake. {SHOW_ADAPTER}"
)
