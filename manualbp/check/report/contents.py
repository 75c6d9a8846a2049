"""The result of a check, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from manualbp.check.failure import Cause
from manualbp.check.report.place import Place
from manualbp.check.report.repair import Repair
from manualbp.mistakes.catalogue import CATALOGUE
from manualbp.verify.case import Case

RESULTS = ("cost", "gradient", "cost_with_penalty", "gradient_with_penalty")
PRIVATE = ("first_mistake", "watched", "cause", "needs_a_person", "repair", "losses", "steps_followed")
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
    """What a mark is given for: the cost, a layer's weights or its biases, the penalty, or a layer of a file."""

    name: str
    verdict: str  # "correct" or "wrong"; a layer may be "unchecked"


@dataclass(frozen=True)
class Hindrance:
    """Why right backprop does not learn."""

    id: str
    message: str
    place: Place | None


@dataclass(frozen=True, repr=False)
class Contents:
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
    diff: str | None = None  # a proved fix, as a unified diff
    learning: tuple[Hindrance, ...] = ()  # likeliest first
    # The rest are not public, and not in the JSON.
    first_mistake: str = ""  # the id of the one that the first place shows
    watched: tuple[tuple[str, str], ...] = ()  # labelled rows of text on what watching saw
    repair: Repair | None = None  # the same fix, to show and to apply
    cause: Cause = Cause.OTHER  # of being unchecked
    needs_a_person: str = ""  # why no mark may be given on this verdict
    losses: tuple[float, ...] = ()  # the mean squared error in equal parts of the real run, as far as it was followed
    steps_followed: int = 0
