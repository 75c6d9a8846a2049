"""Backpropagation derived by hand in NumPy, and shown to be right."""

from importlib import import_module
from typing import TYPE_CHECKING

from manualbp.activations import Activation, LeakyRelu, Sigmoid
from manualbp.backprop import Layer, Trace, backprop, cost, cost_and_gradient, predict
from manualbp.history import Epoch, Fit, History
from manualbp.network import Network, roll, unroll
from manualbp.training import train

__all__ = [
    "Activation",
    "Epoch",
    "Fit",
    "History",
    "Layer",
    "LeakyRelu",
    "Network",
    "Sigmoid",
    "Trace",
    "backprop",
    "cost",
    "cost_and_gradient",
    "predict",
    "roll",
    "train",
    "unroll",
]


def load_ipython_extension(shell: object) -> None:
    """`%load_ext manualbp` calls this, and gets `%check`."""
    from manualbp.cli.magic import register

    register(shell)


_SUBPACKAGES = ("check", "teach", "verify")

if not TYPE_CHECKING:  # a type checker would take any misspelt name for a module

    def __getattr__(name):
        """The subpackages load on first use, since they bring JAX."""
        if name not in _SUBPACKAGES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module(f"{__name__}.{name}")
