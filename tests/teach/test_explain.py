import inspect
import json
import math
import re
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from scipy.stats import logistic, norm

import manualbp as mb
import manualbp_reference
from manualbp.mistakes.catalogue import CATALOGUE
from manualbp.teach import explain, numerical_gradient
from manualbp.teach.autodiff import grad_call, three_gradients
from manualbp.teach.chain import chain
from manualbp.teach.equations import EQUATIONS
from manualbp.teach.example import EXAMPLE, example_for
from manualbp.teach.numbers import Numbers
from manualbp.teach.replay import SECOND_CALL, replay
from manualbp.teach.walk import walk
from manualbp.verify import cases
from submissions import source, written

REPLAYED = [name for name, each in CATALOGUE.items() if each.variants or name in SECOND_CALL]
CLEAN = '{"thetas": [[[0.1, 0.2, 0.3]]],\n "X": [[1, 2]],\n "Y": [[1]], "lam": 0.5, "note": "café"}'


def worked_out(working):
    """The value of a line's arithmetic, as a learner with a calculator would get it."""
    text = working.split("  (")[0].split(" = ")[-1].replace("g′", "sigmoid_slope")  # a note follows two spaces
    text = re.sub(r"ln ([\d.e-]+)", r"ln(\1)", text).replace("½", "0.5").replace("²", "**2")
    functions = {"exp": math.exp, "ln": math.log, "tanh": math.tanh, "Φ": norm.cdf, "φ": norm.pdf}
    return eval(text.translate(str.maketrans("−×[]{}", "-*()()")), functions | {"sigmoid_slope": logistic.pdf})


@settings(max_examples=40)
@given(cases(max_scale=0.5, dtype="float64").filter(lambda case: len(case.X) <= 12 and case.lam < 100))
def test_every_line_works_out_to_its_values(case):
    n = Numbers.of(case)
    rows = [row for step in [*walk(n), chain(n, (1, 1, 1)), chain(n, (n.depth, 1, 0))] for row in step.rows]
    assert len(rows) > 2 * sum(theta.size for theta in case.thetas)
    for row in rows:
        assert row.values == pytest.approx([row.values[0]] * len(row.values), abs=1e-5, rel=1e-6) or (
            row.name == "finite difference" and "relu" in str([case.hidden, case.output])
        )
        if "…" not in row.working:
            assert worked_out(row.working) == pytest.approx(row.values[0], abs=2e-3, rel=1e-3), row


def test_the_text_gives_the_cost_and_every_entry(cli):
    status, output = cli("explain")
    J, gradients = mb.cost_and_gradient(EXAMPLE.network, EXAMPLE.X, EXAMPLE.Y, EXAMPLE.lam)
    printed = re.findall(r"-?\d\.\d{8}", output.split("The result")[1].split("by autodiff")[0])
    assert status == 0 and list(map(float, printed)) == pytest.approx([J, *mb.unroll(gradients)], abs=5e-9)
    assert output.count("(a bias: no penalty)") == 7


def test_published_numbers_appear(cli, tmp_path):
    published = json.loads((Path(__file__).parents[1] / "data" / "published.json").read_text())
    (tmp_path / "ng.json").write_text(json.dumps(published[0]))
    _, output = cli("explain", tmp_path / "ng.json")
    assert f"J = {published[0]['published']['cost']:.8f}" in output and "Example 1 of 5 is worked" in output
    assert "Example 3 " in cli("explain", tmp_path / "ng.json", "--example", 3)[1]


def test_too_many_paths_stop_at_a_layer():
    text = str(explain(mb.Network.random([2, 3, 6, 6, 2], seed=0), [[1, 2]], [0], weight=(1, 2, 0)))
    assert text.count("  path 2→") == 6 and "stops at layer 2" in text


@pytest.mark.parametrize("loss", ["cross_entropy", "squared_error"])
def test_each_step_shows_the_lines_of_backprop_that_do_it(loss):
    lines = Path(inspect.getsourcefile(mb.cost_and_gradient)).read_text(encoding="utf-8").split("\n")
    for step in walk(Numbers.of(replace(EXAMPLE, loss=loss)))[1:-1]:
        shown = [line for listing in step.listings for line in listing.lines]
        assert all(line.text.strip() == lines[line.number - 1].strip() for line in shown) and len(shown) < 30
        cited = "".join(line.text for line in shown if line.marked)
        assert f"({13 if step.kind == 'sum' else step.equations[0].number})" in cited, step.title
        assert step.kind != "penalty" or re.search(r"lam / m", "".join(line.text for line in shown))


def test_the_page_carries_the_derivations_equations():
    derivation = (Path(__file__).parents[2] / "docs" / "derivation.md").read_text(encoding="utf-8")
    assert list(EQUATIONS) == list(map(int, re.findall(r"\\qquad \((\d+)\)", derivation)))


def test_it_ends_with_the_jax_cost_and_three_gradients(cli):
    _, ending = cli("explain")[1].split("The same by autodiff")
    assert all(line.strip() in ending for line in inspect.getsource(manualbp_reference.cost).splitlines()[-8:])
    assert ending.count("jax.grad(cost)") == 1 and "46 passes forward" in ending
    by_hand, by_jax, by_differences = np.array([row.values for row in three_gradients(Numbers.of(EXAMPLE)).rows]).T
    assert list(by_differences) == list(mb.unroll(numerical_gradient(EXAMPLE.network, EXAMPLE.X, EXAMPLE.Y, 0.1)))
    assert by_hand == pytest.approx(by_jax, abs=1e-15)
    assert f"by {np.abs(by_differences - by_jax).max():.1e} at most" in " ".join(ending.split())


@pytest.mark.parametrize("w", [None, np.array([1.0, 3.0])])
def test_the_grad_call_that_it_shows_gives_its_numbers(w):
    case = replace(EXAMPLE, hidden=["tanh", {"sigmoid": 2}], output="softmax", sample_weight=w)
    code = "\n".join(
        line for line in grad_call(case) if "jax.config" not in line
    )  # that setting would outlast the test

    def run(thetas):
        exec(code, names := {"thetas": thetas, "X": case.X, "Y": case.Y, "lam": case.lam, "w": w})
        return names["gradients"]

    with jax.enable_x64(True):
        gradients = jax.device_get(jax.jit(run)(case.thetas))
    assert mb.unroll(gradients) == pytest.approx(mb.unroll(Numbers.of(case).hand.gradients), abs=1e-14)


@pytest.mark.parametrize("name", REPLAYED)
def test_a_faulty_working_works_out_and_marks_its_fault(name):
    step = replay(Numbers.of(example_for(name)), CATALOGUE[name]).step
    for row in step.rows:
        assert worked_out(row.working) == pytest.approx(row.values[0], abs=2e-5, rel=2e-5), row
        assert "{" in row.working and row.values[0] != pytest.approx(row.values[1], rel=1e-8), row
    for finding in step.findings:
        assert worked_out(finding.right_working) == pytest.approx(finding.row.values[1], abs=2e-5)
        assert "{" not in finding.right_working


@pytest.mark.parametrize(
    ("name", "remark"),
    [
        ("hidden-derivative-missing", "g′(z) is left out"),
        ("missing-output-derivative", "g′(z) is left out"),
        ("derivative-of-gradient", "g′(z) is left out"),
        ("derivative-formula-on-z", "z in the place of a"),
        ("wrong-activation-derivative", "the g′ of tanh"),
    ],
)
def test_a_wrong_slope_is_not_put_down_to_a_formula_that_fits_by_chance(name, remark):
    rows = replay(Numbers.of(example_for(name)), CATALOGUE[name]).step.rows
    assert {row.working.partition("  ")[2] for row in rows} - {""} == {f"({remark})"}


@settings(max_examples=8)
@given(cases(max_scale=0.5, dtype="float64").filter(lambda case: len(case.X) <= 3 and sum(case.sizes) < 16))
def test_every_mistake_replays_on_any_network(case):
    n = Numbers.of(case)
    for name in REPLAYED:
        for row in replay(n, CATALOGUE[name]).step.rows:
            if "…" not in row.working and "g′}" not in row.working:
                assert worked_out(row.working) == pytest.approx(row.values[0], abs=2e-3, rel=1e-3), (name, row)


@pytest.mark.parametrize("name", [name for name in CATALOGUE if name not in REPLAYED])
def test_it_says_which_mistakes_it_cannot_replay(name, cli):
    status, output = cli("explain", "--mistake", name)
    assert status == 2 and f"cannot replay {name}" in output and CATALOGUE[name].fix in output


@pytest.mark.parametrize("name", REPLAYED)
def test_every_mistake_shows_on_the_built_in_example(name, cli):
    status, output = cli("explain", "--mistake", name)
    firsts = re.findall(r"first number to go wrong in the (\w+) +(\S+) +(\S+)", output)
    assert status == 0 and [part for part, *_ in firsts] == list(CATALOGUE[name].parts)
    assert all(got != right for _, got, right in firsts)
    assert name in cli("mistakes")[1]


def test_the_first_wrong_number_is_the_first():
    assert "δ⁽²⁾[1] is the first" in str(explain(mistake="hidden-derivative-missing"))
    assert "penalty⁽¹⁾[1,0] is the first" in str(explain(mistake="penalty-on-bias"))
    assert "no number goes wrong" in str(explain(EXAMPLE.network, EXAMPLE.X, EXAMPLE.Y, mistake="penalty-on-bias"))


def test_it_takes_the_case_that_check_saves(cli, tmp_path):
    path = written(tmp_path / "a.py", source("ng.py", ("slope(z2)", "slope(a2[1:])")))
    right = re.search(r"should be (\S+)", cli("check", path, "--save-case", tmp_path / "case.json")[1])[1]
    status, output = cli("explain", tmp_path / "case.json", "--mistake", "derivative-of-activation")
    assert status == 0 and any(
        float(x) == pytest.approx(float(right), 1e-5) for x in re.findall(r"-?\d\.\d{8}", output)
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_files_as_people_save_them(encoding, cli, tmp_path):
    clean = cli("explain", written(tmp_path / "case.json", CLEAN))
    (tmp_path / "case.json").write_bytes(CLEAN.replace("\n", "\r\n").encode(encoding))
    assert cli("explain", tmp_path / "case.json") == clean and clean[0] == 0


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (CLEAN.replace("[[1]],", "[[1]]"), [], "line 3"),
        (CLEAN.replace("lam", "lambda"), [], 'slip for "lam"'),
        (CLEAN.replace("[[1, 2]]", "[[1, 2], [3]]"), [], "X"),
        (CLEAN.replace("[[1, 2]]", "[[1, 2, 3, 4]]"), [], "expected"),
        (CLEAN.replace("0.3", "1e200"), [], "overflows"),
        (f"[{CLEAN}, {CLEAN}]", [], "holds 2 cases"),
        (json.dumps({"thetas": [[[0] * 18]], "X": [[0] * 17], "Y": [1]}), [], "limit is 16. To compare it with JAX"),
        (CLEAN, ["--weight", "2,1,1"], "no layer 2"),
        (CLEAN, ["--weight", "1,0,1"], "I runs from 1 to 1"),
        (CLEAN, ["--weight", "1,1"], "three whole numbers"),
        (CLEAN, ["--example", "2"], "no example 2"),
        (CLEAN, ["--mistake", "penalty_on_bias"], "Did you mean penalty-on-bias?"),
        (CLEAN, ["--html", "case.json"], "left alone"),
        (CLEAN, ["--html", "absent/page.html"], "no such folder"),
    ],
)
def test_bad_input(text, options, words, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, output = cli("explain", written(tmp_path / "case.json", text), *options)
    assert status == 2 and words in output
    assert (tmp_path / "case.json").read_text() == text


def test_an_activation_of_your_own_is_refused():
    with pytest.raises(ValueError, match="JAX cannot differentiate"):
        explain(mb.Network.random([1, 2, 1], hidden=mb.Activation(np.sin, np.cos)), [[1]], [1])
