"""The four questions of a verdict. Each yields nothing for a yes, a Fault for a no, and an Obstacle if it stays open.

1. Gradient: is each array's update fed the gradient of one objective? With `differing`, `choices`, `penalty`,
   `unstepped` and `changing`.
2. Update: does the rule turn that gradient into a sound step?
3. Objective: does the step improve it?
4. Coverage: was every kind of step seen?
"""
