"""Small programs as people write them, through the whole checker. The labels are model-labelled."""

import pytest

from manualbp.check.checking import check_file
from manualbp.check.options import Options
from submissions import CASES, cases, watched

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("path", "case"), [*cases("verdicts"), *cases("fixes")])
def test_verdict_line_name_and_fix(path, case):
    report = check_file(path, None, Options())
    assert (report.verdict, [mistake.id for mistake in report.mistakes]) == (case["verdict"], case["ids"]), report
    assert not case["lines"] or report.places[0].line in case["lines"], report
    added = [line[1:].strip() for line in (report.diff or "").splitlines()[2:] if line.startswith("+")]
    assert added == case["fix"], report


@pytest.mark.parametrize("path", sorted(CASES.glob("verdicts/*.fixed.py")), ids=lambda p: p.name)
def test_repaired_twins_are_correct(path):
    report = watched(path.read_text(encoding="utf-8"))
    assert report.verdict == "correct", report
