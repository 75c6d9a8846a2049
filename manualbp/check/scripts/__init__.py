"""Code with no script gets one. Its functions go in, and a report on watching a guessed training comes out."""
