"""Sentences that several stages share. NEXT_STEPS and OVERFLOWS are not for a student's feedback."""

_ADAPTER = """

def adapter(thetas, X, Y, lam):
    # thetas: a list of (units, inputs + 1) matrices, bias first. X is (m, n), Y is (m, K).
    ...  # hand them to your code, and run it once
    return cost, gradients  # gradients: a list shaped like thetas"""
ADD_TRAINING = (
    "\nAdd a few lines that train it on some data, and check it again. Or add an adapter to the file:" + _ADAPTER
)
ADD_ADAPTER = "\nTo have it called and not watched, add an adapter to the file:" + _ADAPTER
NO_TRAINING = "It was run, and was not seen to train."
STOPPED = "It stopped before it was seen to train."
RUN_IT = "\nThe lines that train it were not run. Check the whole file, without --no-run."
NEXT_STEPS = (ADD_TRAINING, ADD_ADAPTER, RUN_IT)

OVERFLOWS = "It overflows once an output saturates. For large weights, take the cost from z, not from ln h."
ONLY_ONE_OUTPUT = "It is right with one output. It also runs with more, and there it is not."
