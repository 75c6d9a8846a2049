"""One Report, and the text that is made from it."""
