"""The derivation, step by step, on your own numbers and beside JAX's."""

from manualbp.teach.differences import numerical_gradient
from manualbp.teach.lesson import Lesson, explain

__all__ = ["Lesson", "explain", "numerical_gradient"]
