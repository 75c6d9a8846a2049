"""A report as the results.json of a Gradescope autograder."""

import json

from manualbp.check.report.report import Part, Report
from manualbp.terminal import printable

WHOLE = "backprop"  # the one test of a report that has no parts
AWAITING = "This submission could not be checked automatically, and awaits a human. The 0 is not its final score."


def as_gradescope(report: Report, points: float) -> str:
    """A test for each part, with equal shares of the points. Every text is marked as text, so none is read as HTML."""
    output = str(report)
    if report.verdict == "unchecked":
        output = f"{AWAITING}\n\n{output}"
        tests = [_test(Part(WHOLE, "unchecked"), points, output)]
    else:
        parts = report.parts or (Part(WHOLE, report.verdict),)
        outputs = {"correct": "This part is right.", "wrong": output, "unchecked": output}
        tests = [_test(part, points / len(parts), outputs[part.verdict]) for part in parts]
    score = points * (report.score or 0)
    return json.dumps({"score": score, "output": output, "output_format": "text", "tests": tests}, indent=2) + "\n"


def _test(part: Part, points: float, output: str) -> dict[str, object]:
    passed = part.verdict == "correct"
    return {
        "name": printable(part.name),
        "score": points if passed else 0,
        "max_score": points,
        "status": "passed" if passed else "failed",
        "output": output,
        "output_format": "text",
        "visibility": "visible",
    }
