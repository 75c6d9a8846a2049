"""Values that other authors printed. Each case in the file names its source."""

from pathlib import Path

import pytest

import manualbp as mb
from manualbp.verify.files import read_cases

FILE = Path(__file__).parents[1] / "data" / "published.json"
PUBLISHED = {fields["name"]: (case, fields["published"]) for case, fields in read_cases(FILE)}


def trace_of(name):
    case, published = PUBLISHED[name]
    return mb.backprop(case.network, case.X, case.Y, case.lam), published


@pytest.mark.parametrize("name", ["ng-gradient-check-lambda-0", "ng-gradient-check-lambda-3"])
def test_ng(name):
    trace, published = trace_of(name)
    assert trace.cost == pytest.approx(published["cost"], abs=1e-14)
    start = published["gradient_unrolled_by_columns_starts"]
    assert mb.unroll(trace.gradients, "F")[: len(start)] == pytest.approx(start, rel=1e-11)


def test_mazur():
    trace, published = trace_of("mazur")
    assert trace.cost == pytest.approx(published["cost"], abs=5e-10)
    assert trace.gradients[0][0, 1] == pytest.approx(published["gradients[0][0][1]"], abs=5e-10)
    assert trace.gradients[1][0, 1] == pytest.approx(published["gradients[1][0][1]"], abs=5e-10)


def test_han_and_kamber():
    trace, published = trace_of("han-kamber")
    assert trace.layers[-1].a.item() == pytest.approx(published["output"], abs=5e-4)


def test_three_classes():
    trace, published = trace_of("three-classes")
    assert trace.cost == pytest.approx(published["cost"], abs=5e-5)
