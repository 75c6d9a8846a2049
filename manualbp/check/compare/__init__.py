"""In comes the tape of a run, and out goes a Report. docs/architecture.md follows one program through it.

`steps.py` cuts the tape, `rules.py` finds what each update is fed, `losses.py` offers objectives, and `comparison.py`
sets JAX's gradient of each beside what was fed. `verdict.py` puts the four `questions/` to that.
"""
