"""Layers and autograd engines, each judged alone. A file comes in, and a report with a part for each layer goes out.

The child finds the layers (`finding`), guesses their arguments (`guessing`) and records each forward and backward pass
as a trial (`trial`, `pairs`, `engines`). This process looks for JAX's adjoints in a trial (`judge`), finds the line
(`blame`) and makes the report (`route`).
"""
