"""Backpropagation derived by hand in NumPy, and shown to be right."""

from manualbp.activations import Activation, Sigmoid
from manualbp.backprop import Layer, Trace, backprop, cost, cost_and_gradient, predict
from manualbp.network import Network, roll, unroll

__all__ = [
    "Activation",
    "Layer",
    "Network",
    "Sigmoid",
    "Trace",
    "backprop",
    "cost",
    "cost_and_gradient",
    "predict",
    "roll",
    "unroll",
]
