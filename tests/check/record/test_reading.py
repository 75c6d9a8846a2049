"""Source and pictures are read as Python and Matplotlib read them."""

import subprocess
import sys

import pytest

from manualbp.check.failure import Unusable
from manualbp.check.source.files import read_text
from manualbp.grade.files import words_in

PICTURES = """
from manualbp.check.record.plots import Anything, skip_plots_and_pauses
skip_plots_and_pauses()
import numpy as np
import matplotlib.pyplot as plt
from matplotlib.image import imread
pixels = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
plt.imsave("a.png", pixels, cmap=plt.cm.gray)
for read in (imread, plt.imread):
    assert read("a.png").dtype == np.float32 and np.array_equal(np.round(read("a.png") * 255), pixels)
import matplotlib.figure
assert isinstance(matplotlib.figure.Figure(), Anything)
"""


def test_a_coding_line_is_obeyed(tmp_path):
    (path := tmp_path / "a.py").write_bytes("# coding: latin-1\r\ncoût = 1\r\n".encode("latin-1"))
    assert read_text(path) == "# coding: latin-1\ncoût = 1\n" and "coût" in words_in(path)


@pytest.mark.parametrize(
    "content", [b"# \xdcbung", b"\n\nx = '\xfc'", b"# coding: absent", b"# coding: hex", "x".encode("utf-16")]
)
def test_what_python_cannot_decode(content, tmp_path):
    (path := tmp_path / "a.py").write_bytes(content)
    with pytest.raises(Unusable, match=r"a\.py.*Save it as UTF-8"):
        read_text(path)
    assert not words_in(path)


def test_octave_takes_any_bytes_in_a_comment(tmp_path):
    (path := tmp_path / "a.m").write_bytes(b"\xef\xbb\xbf% \xdcbung\r\nx = 1")
    assert read_text(path) == "% \ufffdbung\nx = 1"


def test_pictures_are_real_and_plots_are_not(tmp_path):
    subprocess.run([sys.executable, "-c", PICTURES], cwd=tmp_path, check=True)
