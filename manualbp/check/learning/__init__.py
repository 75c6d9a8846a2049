"""Why right backprop does not learn. In: a program's tape and its `correct` report. Out: that report, with the cause.

The tape shows where outputs meet targets (`following`). The program is run again, untraced and with its own weights,
with taps at those places (`taps`, `child`). If it does not learn, `causes` tries each remedy in a run of its own.
"""
