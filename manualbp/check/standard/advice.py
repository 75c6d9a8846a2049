"""The common reasons that code is unchecked, each with the next step."""

from manualbp.check.report.advice import SHOW_ADAPTER

STARTER = "Its gradient is all zeros, as in the starter code. Write the backward pass first."
NOT_FOUND = f"No backprop was found that can be called. {SHOW_ADAPTER}"
UNRECOGNISED = (
    "It runs, but its numbers are not those of any network that this checker knows, so it may have been called in "
    f"the wrong way. {SHOW_ADAPTER}"
)
SLOW_GUESSES = (
    "{} was found, and the time ran out while the checker was guessing its sizes. Give them with --sizes, or allow "
    "more with --timeout."
)
NO_CALL_RAN = (
    "{} was found, but the checker could not work out how to call it. Add the few lines that train it, and check it "
    "again. This is how far the best guess got, which may be the guess's fault:\n{}"
)
