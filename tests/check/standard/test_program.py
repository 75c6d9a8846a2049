"""check --exec."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from submissions import written

C = (Path(__file__).parents[3] / "examples" / "backprop.c").read_text()
LIBRARY = """
import json, sys
import manualbp as mb
for line in sys.stdin:
    c = json.loads(line)
    net = mb.Network(c["thetas"], c["hidden"], c["output"], c["loss"])
    assert isinstance(c["Y"][0], list) and {condition}
    J, gradients = mb.cost_and_gradient(net, c["X"], c["Y"], c["lam"])
    print(json.dumps({{"cost": J, "gradients": [g.tolist() for g in gradients]}}), flush=True)
"""


@pytest.mark.parametrize(
    ("edit", "status", "mistakes"),
    [
        (("", ""), 0, []),
        (("%.17g", "%g"), 0, []),
        (("double", "float"), 0, []),
        (("int j = 1;", "int j = 0;"), 1, ["penalty-on-bias"] * 2),
        (("memset(gradient, 0, sizeof gradient);", ""), 1, ["state-between-calls"]),
        ((" * a[l][j] * (1 - a[l][j])", ""), 1, ["hidden-derivative-missing"]),
    ],
)
@pytest.mark.slow
def test_the_example_in_c(edit, status, mistakes, cli, program, tmp_path):
    code = written(tmp_path / "backprop.c", C.replace(*edit))
    subprocess.run([program("cc"), "-Wall", "-Werror", "-o", tmp_path / "backprop", code, "-lm"], check=True)
    got, output = cli("check", "--exec", shlex.quote(str(tmp_path / "backprop")), "--json")
    report = json.loads(output)
    assert (got, [mistake["id"] for mistake in report["mistakes"]]) == (status, mistakes), output
    assert bool(report["case"]) == bool(status)


@pytest.mark.parametrize(
    ("options", "condition"),
    [
        ([], "(net.hidden, net.output, net.loss) == ('sigmoid', 'sigmoid', 'cross_entropy')"),
        (["--hidden", "relu", "--output", "softmax"], "(net.hidden, net.output) == ('relu', 'softmax')"),
        (["--output", "linear", "--sizes", "4,3,1"], "(net.sizes, net.loss) == ((4, 3, 1), 'squared_error')"),
    ],
)
def test_pins_choose_the_cases(options, condition, cli, tmp_path):
    script = written(tmp_path / "serve.py", LIBRARY.format(condition=condition))
    status, output = cli("check", "--exec", shlex.join([sys.executable, str(script)]), *options)
    assert status == 0, output


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("echo oops >&2; exit 3", ["status 3", "oops"]),
        ("no-such-program", ["not found"]),
        ("echo thinking >&2; sleep 600", ["timed out", "flush", "thinking"]),
        ("echo hello; cat >/dev/null", ["cannot be read", "hello"]),
        ("""echo '{"cost": 1, "gradients": [[[1]]]}'; cat >/dev/null""", ["shapes"]),
    ],
)
def test_a_program_that_does_not_answer(command, words, cli):
    status, output = cli("check", "--exec", command, "--timeout", 1)
    assert status == 2 and all(each in output for each in ["UNCHECKED", *words]), output
