"""The result of a check, as data."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from manualbp.check.failure import Cause, Unusable
from manualbp.check.report import text
from manualbp.check.report.place import Place, distinct
from manualbp.mistakes.catalogue import CATALOGUE
from manualbp.terminal import printable
from manualbp.verify.case import Case

RESULTS = ("cost", "gradient", "cost_with_penalty", "gradient_with_penalty")
HINTS = ("where", "why", "fix")
PRIVATE = ("first_mistake", "watched", "cause", "needs_a_person")
OTHER_FAULTS = "other faults"  # the name of a part, which gives no mistake away


@dataclass(frozen=True)
class Finding:
    id: str
    where: str  # "cost" or "gradient"
    message: str
    fix: str

    @classmethod
    def of(cls, name: str, where: str = "gradient", remark: str = "") -> "Finding":
        mistake = CATALOGUE[name]
        return cls(name, where, " ".join(filter(None, [mistake.what, remark, mistake.why])), mistake.fix)


@dataclass(frozen=True)
class Part:
    """What a mark is given for: the cost, a layer's weights or its biases, or the penalty."""

    name: str
    verdict: str  # "correct" or "wrong"

    def __getitem__(self, key: str) -> object:
        """It reads like its JSON too."""
        return vars(self)[key]


@dataclass(frozen=True, repr=False)
class Report:
    """Prints as the report. It is true only if the verdict is "correct", so `assert check(f)` works."""

    verdict: str  # "correct", "wrong" or "unchecked"
    reason: str
    mistakes: tuple[Finding, ...] = ()
    unexplained: tuple[str, ...] = ()  # where an error lies that no mistake in the catalogue gives
    warnings: tuple[str, ...] = ()
    results: Mapping[str, str] = field(default_factory=lambda: dict.fromkeys(RESULTS, "unchecked"))
    consistent: bool | None = None  # whether the gradient is that of the code's own cost
    source: str = ""
    called: str = ""
    understood: str = ""
    network: str = ""
    wrong_entries: tuple[tuple[str, ...], ...] = ()  # a map of each layer
    case: Case | None = None  # the smallest that fails
    symptom: str = ""  # its worst number
    places: tuple[Place, ...] = ()  # likeliest first
    parts: tuple[Part, ...] = ()
    # The rest are not public, and not in the JSON.
    first_mistake: str = ""  # the id of the one that the first place shows
    watched: tuple[tuple[str, str], ...] = ()  # labelled rows of text on what watching saw
    cause: Cause = Cause.OTHER  # of being unchecked
    needs_a_person: str = ""  # why no mark may be given on this verdict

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

    def to_json(self) -> str:
        fields: dict[str, Any] = {key: value for key, value in vars(self).items() if key not in PRIVATE}
        fields["mistakes"] = [vars(mistake) for mistake in self.mistakes]
        fields["case"] = self.case and self.case.to_dict()
        fields["places"] = [place.to_dict() for place in self.places]
        fields["parts"] = [vars(part) for part in self.parts]
        return json.dumps(fields | {"score": self.score})


def with_hint(report: Report, hint: str) -> Report:
    """At "where" the mistakes go unnamed, and at "why" their fixes are left out."""
    if hint == "where":
        return replace(report, mistakes=(), first_mistake="")
    if hint == "why":
        return replace(report, mistakes=tuple(replace(mistake, fix="") for mistake in report.mistakes))
    return report
