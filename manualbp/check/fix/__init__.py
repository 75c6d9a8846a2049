"""In comes a program that is wrong, and out goes a diff that is proved to make it right, or nothing.

Many small edits are proposed (`kinds/`, `moves.py`), at the lines that `suspects.py` and `rearranging.py` name. A child
tries them (`trials.py`), and `screen.py` keeps those that mend an early step. Only the judge decides, in `search.py`.
So a new kind of edit can never make a result wrong. `patch.py` and `writing.py` show the diff, and apply it. For a
layer that is judged alone, `layers.py` searches and `layer_trials.py` tries.
"""
