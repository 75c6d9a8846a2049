"""Backprop to do on paper: a case for each student, a question page that marks itself, and a worked solution."""
