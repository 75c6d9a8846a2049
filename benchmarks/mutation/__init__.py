"""Right programs go in; changed ones come out, each labelled without the checker.

programs     the right programs, and what we know of each
syntax       finding pieces of a program's text, and replacing one
slips        the changes that may make a program wrong
harmless     the changes that should keep it right
running      a run's steps, from weights of our choosing
comparison   whether two runs take the same steps
probes       whether an update is a sound rule
differences  the gradient by finite differences
labels       what a change has done
samples      the changes that a seed picks
trials       the checker's answer to each, and its score
"""
