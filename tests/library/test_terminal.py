import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

import manualbp
from manualbp.terminal import prepare_streams

ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}


def printed(text, encoding, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    prepare_streams()
    stream.write(text)
    return stream.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("utf-8", "Θ⁽¹⁾ − λ·δ g′(z)² é 数"),
        ("cp1252", r"Theta(¹) - lambda·delta g'(z)² é \u6570"),
        ("ascii", r"Theta(1) - lambda*delta g'(z)^2 e \u6570"),
    ],
)
def test_a_stream_gets_what_it_can_show_and_the_rest_spelt_out(encoding, expected, monkeypatch):
    assert printed("Θ⁽¹⁾ − λ·δ g′(z)² é 数", encoding, monkeypatch) == expected


def test_every_character_that_we_print_has_a_spelling(monkeypatch):
    sources = Path(manualbp.__file__).parent.rglob("*.py")
    used = {character for path in sources for character in path.read_text(encoding="utf-8") if not character.isascii()}
    assert [c for c in used if c.isprintable() and "\\" in printed(c, "ascii", monkeypatch)] == []


@pytest.mark.skipif(sys.platform != "linux", reason="needs sh and /dev/full")
@pytest.mark.parametrize(
    ("command", "status", "error"),
    [
        ("mistakes >&-", 0, ""),
        ("mistakes >/dev/full", 2, "manualbp: [Errno 28] No space left on device\n"),
        ("mistakes no-such-id 2>&-", 2, ""),
        ("mistakes no-such-id 2>/dev/full", 2, ""),
    ],
)
def test_a_stream_that_takes_nothing_gives_no_traceback(command, status, error):
    shell = ["sh", "-c", f'"$0" -m manualbp {command}', sys.executable]
    run = subprocess.run(shell, env=ENVIRONMENT, capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (status, "", error)


def test_what_is_slow_to_load_waits_until_it_is_needed():
    code = "import sys, manualbp.cli, manualbp.verify.vectors; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], env=ENVIRONMENT, capture_output=True, text=True).stdout
    assert "manualbp.verify.bound" in loaded.split()
    assert {"hypothesis", "scipy", "jax", "tqdm", "concurrent.futures"}.isdisjoint(loaded.split())
