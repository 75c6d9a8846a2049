"""What the user has asked of a check."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from manualbp.verify.pins import Pins

DEFAULT_TIMEOUT = 30.0


@dataclass(frozen=True)
class Options:
    pins: Pins = field(default_factory=Pins)
    timeout: float = DEFAULT_TIMEOUT
    run: bool = True  # whether the file is also run as a program
    arguments: Sequence[str] = ()  # for that program
    adapter: Path | None = None  # the instructor's code, which imports the file as `submission`
    penalty: bool = True  # whether the code is meant to have one
    root: Path | None = None  # nothing is imported from outside it; if it is the file itself, that stands alone
    shrink: bool = True  # whether to look for the smallest failing case
    cancelled: threading.Event = field(default_factory=threading.Event)
