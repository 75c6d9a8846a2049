import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from manualbp.mistakes.catalogue import CATALOGUE
from manualbp.mistakes.diagnosis import changes_to, replay
from manualbp.mistakes.recipe import Pass
from manualbp.verify import Case
from manualbp.verify.oracle import oracle
from manualbp.verify.pins import Pins
from manualbp.verify.vectors import vectors


def exposes(vector, part, changes):
    got = replay(part, Pass.of(Case.from_dict(vector), step_size=0.1), changes)
    expected, tolerance = ([v["cost"]] if part == "cost" else v["gradients"] for v in map(vector.get, KEYS))
    return any((np.abs(g - e) > t).any() for g, e, t in zip(got, expected, tolerance, strict=False))


KEYS = ("expected", "tolerance")
BEYOND_ONE_PASS = {
    "mutates-input",
    "state-between-calls",
    "wrong-update",
    "gradients-not-reset",
    "dropout-not-sent-back",
}
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("seed", [0, 1])
def test_every_numerical_mistake_is_exposed(seed, dtype):
    """In every variant, and a shape that it cannot run on does not count."""
    written = json.loads(vectors(Pins(), seed, dtype))
    assert {name for name, each in CATALOGUE.items() if not each.variants} <= BEYOND_ONE_PASS
    for part in ("cost", "gradient"):
        assert not any(exposes(vector, part, ()) for vector in written)
        changes = [*changes_to(part, [""]), *(c for c in changes_to(part, ["the first layer"]) if "layer" in c.id)]
        missed = [c.id for c in changes if c.scope == "" or c.id == "penalty-skips-layer"
                  if not any(exposes(vector, part, (c,)) for vector in written)]  # fmt: skip
        assert not missed
        assert {c.id for c in changes} == {m.id for m in CATALOGUE.values() if m.variants and part in m.parts}


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_they_read_back_exactly(dtype, cli, tmp_path):
    assert cli("vectors", tmp_path / "v.json", "--dtype", dtype)[0] == 0
    text = (tmp_path / "v.json").read_text()
    assert text == cli("vectors", "--dtype", dtype)[1] != cli("vectors", "--dtype", dtype, "--seed", 1)[1]
    assert len(text) < 100_000
    for vector in json.loads(text):
        exact = oracle(Case.from_dict(vector))
        assert vector["expected"]["cost"] == exact.cost
        for name in ("gradients", "z", "a", "delta"):
            assert vector["expected"][name] == [layer.tolist() for layer in getattr(exact, name)]
    status, output = cli("verify", tmp_path / "v.json")
    assert status == 0 and "expected values in the file, for 10" in output


@pytest.mark.parametrize("name", ["gradients", "z", "a", "delta"])
def test_verify_compares_with_the_expected_values(name, cli, tmp_path):
    written = json.loads(vectors(Pins(), 0, "float64"))
    written[2]["expected"][name][1][0][0] += 1e-9
    (tmp_path / "v.json").write_text(json.dumps(written))
    status, output = cli("verify", tmp_path / "v.json")
    assert status == 1 and "case 3" in output and f"{name}[1][0, 0]" in output


@pytest.mark.parametrize(
    ("expected", "words"),
    [
        (3, "expected an object"),
        ({"cost": "low"}, "expected.cost"),
        ({"cost": 1, "gradient": []}, 'slip for "gradients"'),
        ({"gradients": [[[1]], [[1]]]}, "expected.gradients[0] has shape (1, 1)"),
    ],
)
def test_malformed_expected_values(expected, words, cli, tmp_path):
    (tmp_path / "v.json").write_text(json.dumps(json.loads(vectors(Pins(), 0, "float64"))[0] | {"expected": expected}))
    status, output = cli("verify", tmp_path / "v.json")
    assert status == 2 and words in output


def test_pins(cli):
    written = json.loads(cli("vectors", "--hidden", "relu", "--output", "softmax", "--sizes", "4-3-2")[1])
    assert {(c.hidden, c.output, c.sizes) for c in map(Case.from_dict, written)} == {("relu", "softmax", (4, 3, 2))}


def test_without_a_penalty_only_lambda_changes(cli):
    plain, penalised = (json.loads(cli("vectors", *flags)[1]) for flags in (["--no-penalty"], []))
    assert {vector["lam"] for vector in plain} == {0} != {vector["lam"] for vector in penalised}
    assert [vector["thetas"] for vector in plain] == [vector["thetas"] for vector in penalised]
    assert not any(exposes(vector, "gradient", ()) for vector in plain)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_the_c_example_passes_the_header_until_it_penalises_the_bias(dtype, cli, tmp_path, program):
    def run():
        flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
        subprocess.run([program("cc"), *flags, "backprop_test.c", "-o", "test", "-lm"], cwd=tmp_path, check=True)
        done = subprocess.run([tmp_path / "test"], capture_output=True, text=True)
        return done.returncode, done.stdout

    assert cli("vectors", tmp_path / "vectors.h", "--dtype", dtype)[0] == 0
    source = Path(shutil.copy(EXAMPLES / "backprop.c", tmp_path))
    shutil.copy(EXAMPLES / "backprop_test.c", tmp_path)
    assert run() == (0, "6 of 6 vectors pass.\n")
    source.write_text(source.read_text().replace("for (int j = 1;", "for (int j = 0;"))
    status, output = run()
    assert status == 1 and "fails" in output


@pytest.mark.parametrize("name", ["v.json", "v.h"])
def test_old_vectors_are_replaced(name, cli, tmp_path):
    assert cli("vectors", tmp_path / name, "--dtype", "float32")[0] == 0
    before = (tmp_path / name).read_text()
    assert cli("vectors", tmp_path / name)[0] == 0
    assert (tmp_path / name).read_text() != before


def test_any_other_file_is_left_alone(cli, tmp_path):
    case = {"thetas": [[[0.1, 0.2]]], "X": [[1]], "Y": [[1]]}
    written = json.loads(vectors(Pins(), 0, "float64"))
    for name, text in [
        ("case.json", json.dumps(case)),
        ("case.json", json.dumps(case | {"expected": {"cost": 0.55}})),
        ("case.json", json.dumps([*written, case])),
        ("case.json", json.dumps([written[0] | {"note": "mine"}])),
        ("case.json", '{"thetas": '),
        ("network.h", "#pragma once\n"),
        ("notes", "mine"),
    ]:
        (tmp_path / name).write_text(text)
        status, output = cli("vectors", tmp_path / name)
        assert (status, "left alone" in output, (tmp_path / name).read_text()) == (2, True, text)
