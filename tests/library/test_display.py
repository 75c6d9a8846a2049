"""How a Network, a Trace and a Fit show themselves."""

from xml.etree import ElementTree

import numpy as np
import pytest

import manualbp as mb

NET = mb.Network([[[0, 1], [-2, 0.5]], [[1, 2, 3]]], mb.LeakyRelu(0.2), "linear", "squared_error")


def shown(thing):
    """The caption, and the text of each row."""
    caption, table = ElementTree.fromstring(thing._repr_html_())
    return caption.text, [[cell.text for cell in row] for row in table.iter("tr")]


def test_a_network():
    caption, (_, *rows) = shown(NET)
    assert caption == "Network 1-2-1: 7 float64 parameters, squared_error"
    assert rows == [["0", "2", "leaky_relu, slope 0.2", "(2, 2)", "-2 to 1"], ["1", "1", "linear", "(1, 3)", "1 to 3"]]


def test_a_trace():
    trace = mb.backprop(NET, [[2]], [3.4])  # a = (2, −0.2), so h = 4.4
    assert repr(trace) == "<Trace of 1 example through 2 layers: cost 0.5; see .gradients and .layers>"
    assert shown(trace)[1][1:] == [
        ["0", "2", "-1 to 2", "-0.2 to 2", "0.6 to 2", "4.669"],
        ["1", "1", "4.4 to 4.4", "4.4 to 4.4", "1 to 1", "2.245"],
    ]


@pytest.mark.parametrize("x", [1e-200, 1e200])
def test_a_gradient_that_vanishes_or_explodes_shows_its_size(x):
    trace = mb.backprop(mb.Network([[[0, 0]]]), [[x], [-x]], [0, 1])
    assert float(shown(trace)[1][1][-1]) == x / 2


def test_a_fit_shows_a_few_epochs_and_the_best():
    history = mb.History(tuple(np.arange(9.0, 0, -1)), (1.0,) * 9, (5.0, 1.0, *[2.0] * 7))
    fit = mb.Fit(NET, history, "validation")
    assert repr(fit) == "<Fit of 1-2-1: 9 epochs, stop_reason 'validation', last cost 1>"
    _, (headings, *rows) = shown(fit)
    assert headings == ["epoch", "cost", "gradient norm", "validation cost"]
    assert [row[0] for row in rows] == ["1", "2 (best)", "3", "5", "7", "9"]
    assert rows[1] == ["2 (best)", "8", "1", "1"]


@pytest.mark.parametrize("epochs", [0, 1, 2])
def test_a_fit_of_hardly_any_epochs(epochs):
    fit = mb.Fit(NET, mb.History((1.0,) * epochs, (1.0,) * epochs, ()), "converged")
    assert f"{epochs} epoch" in repr(fit)
    assert len(shown(fit)[1]) == 1 + epochs


def test_the_size_does_not_grow_with_the_data():
    net, X, y = mb.Network.random([20, 30, 2], seed=0), np.ones((500, 20)), np.ones(500)
    for thing in (net, mb.backprop(net, X, y), mb.train(net, X, y, max_epochs=40)):
        assert len(repr(thing)) < 100
        assert len(thing._repr_html_()) < 2000


def test_text_stays_text():
    def unit(z):
        return z

    unit.__name__ = text = "<b>a & b</b>"
    net = mb.Network(NET.thetas, mb.Activation(unit, np.ones_like))
    assert shown(net)[1][1][2] == f"{text} (your own)"
    assert text in shown(mb.Fit(net, mb.History((), (), ()), text))[0]
