"""What the user has asked of a check."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from manualbp.verify.pins import Pins

DEFAULT_TIMEOUT = 30.0
SEARCH, SEARCH_IN_A_CLASS = 1_500_000, 150_000


@dataclass(frozen=True)
class Options:
    pins: Pins = field(default_factory=Pins)
    timeout: float = DEFAULT_TIMEOUT
    run: bool = True  # whether the file is also run as a program
    arguments: Sequence[str] = ()  # for that program
    adapter: Path | None = None  # the instructor's code, which imports the file as `submission`
    penalty: bool = True  # whether the code is meant to have one
    root: Path | None = None  # nothing is imported from outside it; if it is the file itself, that stands alone
    allow_read: Sequence[Path] = ()  # data that a submission may read, besides its own files
    own_files: Sequence[Path] | None = None  # a submission's and its adapter's; with None, anything may be read
    shrink: bool = True  # whether to look for the smallest failing case
    search: float = SEARCH  # the budget for finding a fix, in small operations
    edited: Mapping[str, str] = field(default_factory=dict)  # texts, by label, to run in the place of the real ones
    learning: bool = False  # whether to follow the real run, and say why it does not learn
    fills_gaps: bool = False  # whether it is watched with 0 for each NaN in its data
    cancelled: threading.Event = field(default_factory=threading.Event)

    @property
    def readable(self) -> list[Path] | None:
        return None if self.own_files is None else [path.resolve() for path in (*self.own_files, *self.allow_read)]

    def may_read(self, path: Path) -> bool:
        return self.readable is None or any(map(path.resolve().is_relative_to, self.readable))
