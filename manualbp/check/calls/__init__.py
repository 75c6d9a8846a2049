"""Call code whose signature is unknown. Loaded code goes in; the guesser makes plans of it, and the executor runs them.

Names only order the guesses. Nothing here knows a right answer, so all of it may run beside the user's code.
"""
