"""The result of a check, as users handle it."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from manualbp.check.failure import Unusable
from manualbp.check.report import text
from manualbp.check.report.contents import OTHER_FAULTS, PRIVATE, RESULTS, Contents, Finding, Part
from manualbp.check.report.place import Place, distinct
from manualbp.terminal import printable

__all__ = ["HINTS", "OTHER_FAULTS", "RESULTS", "Finding", "Part", "Report", "with_hint"]

HINTS = ("where", "why", "fix")


class Report(Contents):
    """Prints as the report. It is true only if the verdict is "correct", so `assert check(f)` works."""

    @classmethod
    def unchecked(cls, error: Unusable, source: str) -> "Report":
        return cls("unchecked", str(error), source=source, cause=error.cause)

    @property
    def score(self) -> float | None:
        """1 if correct, the share of its parts that are right if wrong, and None if unchecked."""
        if self.verdict == "unchecked":
            return None
        if self.verdict == "correct":
            return 1.0
        return sum(part.verdict == "correct" for part in self.parts) / max(len(self.parts), 1)

    def with_places(self, places: Iterable[Place]) -> "Report":
        return replace(self, places=distinct(places))

    def with_warnings(self, warnings: Iterable[str]) -> "Report":
        return replace(self, warnings=(*self.warnings, *warnings))

    def __bool__(self) -> bool:
        return self.verdict == "correct"

    def __repr__(self) -> str:
        return printable("\n".join(text.lines(self)))

    def _repr_html_(self) -> str:
        from manualbp.check.report.html import as_html  # Jinja is loaded only for a notebook

        return as_html(self)

    def to_json(self) -> str:
        fields: dict[str, Any] = {key: value for key, value in vars(self).items() if key not in PRIVATE}
        fields["mistakes"] = [vars(mistake) for mistake in self.mistakes]
        fields["case"] = self.case and self.case.to_dict()
        fields["places"] = [place.to_dict() for place in self.places]
        fields["parts"] = [vars(part) for part in self.parts]
        fields["learning"] = [vars(each) | {"place": each.place and each.place.to_dict()} for each in self.learning]
        return json.dumps(fields | {"score": self.score})


def with_hint(report: Report, hint: str) -> Report:
    """At "where" the mistakes go unnamed, and at "why" their fixes are left out. Neither has a diff."""
    if hint != "fix":
        report = replace(report, diff=None, repair=None)
    if hint == "where":
        return replace(report, mistakes=(), first_mistake="")
    if hint == "why":
        return replace(report, mistakes=tuple(replace(mistake, fix="") for mistake in report.mistakes))
    return report
