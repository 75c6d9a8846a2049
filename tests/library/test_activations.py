"""Every built-in activation has all of its parts, and they agree with one another."""

import json
import math
import re

import numpy as np
import pytest
from scipy.stats import norm

import manualbp as mb
from manualbp.activations import BUILT_IN, ELEMENTWISE, NAMED, SLOPED, BuiltIn, resolve
from manualbp.verify import Case, assert_matches
from manualbp_reference.plain import ACTIVATIONS

SPECS = [*ELEMENTWISE, *({name: 0.3} for name in SLOPED)]
each_activation = pytest.mark.parametrize("spec", SPECS, ids=str)
Z = np.linspace(-9, 9, 361)[None]


def values(spec, z):
    unit = resolve(spec, "hidden")
    a = unit.g(z.copy())
    return unit, a, unit.g_prime(z, a).astype(float)


def test_the_library_and_the_oracle_know_the_same_activations():
    assert {type(unit) for unit in BUILT_IN} == set(BuiltIn.__subclasses__())
    assert {name: getattr(unit, "slope", None) for name, unit in NAMED.items()} == {
        name: kind.slope for name, kind in ACTIVATIONS.items()
    }


@each_activation
def test_the_formulas_say_what_the_code_does(spec):
    unit, a, slope = values(spec, Z)
    names = {"z": Z, "a": a, "exp": np.exp, "ln": np.log, "tanh": np.tanh, "max": np.maximum}

    def computed(formula):
        if isinstance(formula, tuple):
            return np.where(Z > 0, *map(computed, formula))
        return eval(
            formula.translate(str.maketrans({"×": "*", "−": "-", "²": "**2"})), names, {"Φ": norm.cdf, "φ": norm.pdf}
        )

    np.testing.assert_allclose(a, computed(unit.formulas().g), atol=1e-14)
    np.testing.assert_allclose(slope, computed(unit.formulas().g_prime), atol=1e-14)


@each_activation
@pytest.mark.parametrize("reach", [1e-3, 0.2, 5.0])
def test_the_sensitivity_holds_throughout_its_reach(spec, reach):
    unit, a, slope = values(spec, Z)
    bound = unit.sensitivity(Z, a, np.full_like(Z, reach))
    for step in np.linspace(-reach, reach, 21):
        moved = values(spec, Z + step)[2]
        assert (np.abs(moved) <= bound.steepest + 1e-15).all()
        assert (np.abs(moved - slope) <= bound.curvature * abs(step) + bound.jump + 1e-15).all()


@each_activation
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_it_matches_jax_at_zero_and_far_out_and_keeps_its_type(spec, dtype):
    X = np.array([[0, 1e-30, -1e-30, 0.7, -0.7, 8, -8, 38, -38, 800, -800, 1e6]]).T
    case = Case([[[0, 1]], [[0.1, 0.01]]], X, np.ones_like(X), 0, spec, spec, "squared_error", dtype=dtype)
    trace = mb.backprop(case.network, case.X, case.Y)
    assert_matches(case, trace.cost, trace.gradients)
    assert {array.dtype.name for layer in trace.layers for array in vars(layer).values()} == {dtype}


def test_the_tails_keep_their_digits():
    z = np.array([[-30.0]])
    assert values("softplus", z)[1:] == pytest.approx([math.exp(-30)] * 2, rel=1e-12, abs=0)
    assert values("gelu", z)[1] == pytest.approx(-15 * math.erfc(30 / math.sqrt(2)), rel=1e-12, abs=0)


@each_activation
@pytest.mark.parametrize("suffix", [".npz", ".mat"])
def test_a_file_keeps_it(spec, suffix, tmp_path):
    net = mb.Network.random([2, 3, 3, 2], [spec, "tanh"], seed=0)
    net.save(tmp_path / f"net{suffix}")
    assert mb.Network.load(tmp_path / f"net{suffix}").activations == net.activations


@each_activation
def test_vectors_and_explain_take_it(spec, cli, tmp_path):
    text = cli("vectors", "--hidden", json.dumps(spec), "--sizes", "2,3,2")[1]
    case = Case.from_dict(json.loads(text)[0])
    assert case.hidden == spec
    (tmp_path / "case.json").write_text(case.to_json())
    status, lesson = cli("explain", tmp_path / "case.json")
    assert status == 0
    assert resolve(spec, "hidden").formulas().symbols in " ".join(lesson.split())


def test_all_that_a_message_offers_for_a_hidden_layer_is_taken():
    with pytest.raises(ValueError, match="unknown activation") as refusal:
        mb.Network.random([2, 2, 2], "swish")
    offered = re.search("one of (.*), or in Python", str(refusal.value))[1].replace("SLOPE", "0.5").split(", ")
    assert len(offered) == len(SPECS)
    for spec in offered:
        mb.Network.random([2, 2, 2], json.loads(spec) if "{" in spec else spec)


@pytest.mark.parametrize("slope", [-0.1, 1.5])
def test_a_leak_outside_0_to_1_is_refused(slope):
    with pytest.raises(ValueError, match="from 0 to 1"):
        mb.LeakyRelu(slope)
