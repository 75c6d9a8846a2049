"""A time limit that a busy machine does not shorten."""

from dataclasses import dataclass

ASLEEP = 0.02  # a program that uses less than this share of a processor is taken to sleep or block
SHORTEST_SLEEP = 2  # seconds
BUSY, WAITING = "busy", "waiting"


@dataclass(eq=False)
class Clock:
    """Allows so many seconds of processor time, and a sleep as long as that."""

    seconds: float
    _used_before_sleep: float = 0.0
    _slept: float = 0.0

    def overrun(self, used: float, passed: float) -> str:
        """BUSY or WAITING, if the time is up. `used` is all the processor time so far; `passed` since the last call."""
        longest_sleep = max(self.seconds, SHORTEST_SLEEP)
        self._slept += passed
        if used - self._used_before_sleep > ASLEEP * longest_sleep:
            self._used_before_sleep, self._slept = used, 0.0
        return BUSY if used > self.seconds else WAITING if self._slept > longest_sleep else ""
