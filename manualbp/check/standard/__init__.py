"""A course's function, an adapter or a program goes in, and a report against the standard cost comes out.

`reading` works out how the code is meant to be called, and `judging` compares what it gives with JAX.
"""
