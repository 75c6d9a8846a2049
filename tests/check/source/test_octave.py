"""Octave functions as people write them, and errors that say what to do."""

import numpy as np
import pytest

from manualbp.check.failure import Unusable
from manualbp.check.source.octave import OctaveError, load_octave
from submissions import written


@pytest.fixture
def load(program, tmp_path, monkeypatch):
    program("octave")
    (tmp_path / "scratch").mkdir()
    monkeypatch.chdir(tmp_path / "scratch")
    loaded = []

    def load(text):
        loaded.append(load_octave(written(tmp_path / "f.m", text), None).namespace()["f"])
        return loaded[-1]

    yield load
    for function in loaded:
        function.octave.process.communicate()


@pytest.mark.parametrize(
    "header",
    [
        "function[J grad]=f(x,y)",
        "% it's mine\n%{\nfunction z = old()\n%}\n\nfunction [J, ... cost\n  grad] = f (x, ...\n y) % it's f(a)",
    ],
)
def test_headers(header, load):
    function = load(f"{header}\nJ = x; grad = y';\nend")
    assert function.outputs == ["J", "grad"] and list(function.__signature__.parameters) == ["x_", "y_"]
    assert [each.tolist() for each in function(2, np.array([[1, 3]]))] == [[[2]], [[1], [3]]]


@pytest.mark.parametrize("before", ["fprintf('%d...', 1);", 'printf("\\" #%d", 1);', "x = x'; s = 'it''s 5%';"])
def test_a_helper_after_a_string_is_found(before, load, tmp_path):
    written(tmp_path / "twice.m", "function y = twice(x)\ny = 2 * x\nend")
    written(tmp_path / "unused.m", "exit")
    function = load(f"function y = f(x)\n{before} y = twice(x'); % isn't unused\npause;\nend")
    assert function(3) == function(3) == (6,) and set(function.octave.files) == {"f", "twice"}


@pytest.mark.parametrize(
    ("line", "words", "final"),
    [
        ("J = logsig(x);", "logsig, which MATLAB has and Octave lacks. Write 1 ./ (1 + exp(-z))", True),
        ("J = readtable(x);", "readtable, which MATLAB has", True),
        ("J = sigmoid(x) == 1;", "put sigmoid.m beside the file", True),
        ("J = (x;", "syntax error", True),
        ("J = lambda;", "'lambda' undefined", False),
        ("if x > 1, k = 1; end; J = k;", "'k' undefined", False),
        ("J = [1 2] * [1 2];", "nonconformant", False),
    ],
)
def test_errors(line, words, final, load):
    with pytest.raises(OctaveError) as caught:
        load(f"function J = f(x, lambda)\n{line}\nend")(1)
    assert words in str(caught.value) and str(caught.value).endswith(f"f.m, line 2:  {line}")
    assert caught.value.final is final


@pytest.mark.parametrize(("line", "words"), [("J = input('x');", "waits for input"), ("exit", "exit or quit")])
def test_a_function_that_does_not_return(line, words, load):
    with pytest.raises(Unusable, match=words):
        load(f"function J = f(x)\n{line}\nend")(1)


def test_a_large_request(load):
    X = np.random.default_rng(0).normal(size=(200, 100))
    assert (load("function Y = f(X)\nY = X;\nend")(X)[0] == X).all()
