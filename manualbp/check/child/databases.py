"""SQLite opens its files itself, and a connection does not say whether it will read or write."""

import linecache
import os
import re
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from manualbp.check.child import landlock
from manualbp.check.child.bounds import Bounds
from manualbp.check.child.intercept import Function, directly
from manualbp.check.child.libraries import LARGE
from manualbp.check.child.overlay import Overlay, is_within
from manualbp.check.failure import OutOfBounds
from manualbp.check.source.code import is_users

READS = re.compile(r"\bselect\s|read_sql", re.I)
WRITES = re.compile(
    r"\b(insert|replace)\s[\w\s]*into\b|\bdelete\s+from\b|\bupdate\s[^=]{1,80}\sset\s|\bvacuum\b|to_sql|\.commit\b"
    r"|\b(create|drop|alter)\s+(\w+\s+)?(table|index|view|trigger)\b|\bpragma\s+\w+\s*=|executescript",
    re.I,
)
CHANGES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)


@dataclass(frozen=True)
class Databases:
    overlay: Overlay
    bounds: Bounds
    changed: Callable[[str], None]

    def connect(self, real: Function, database: Any, *args: Any, **kwargs: Any) -> Any:
        path, query = os.fsdecode(database), ""
        if path.startswith("file:"):
            path, query = re.sub(r"^/(?=\w:)", "", unquote(urlsplit(path).path)), urlsplit(path).query
        source = self.overlay.to_read(path)
        if path in ("", ":memory:") or "mode=memory" in query:
            name = database
        elif os.path.isfile(source) and not self.bounds.allow(source):
            raise OutOfBounds(source)
        elif self._stays(source) and ("mode=ro" in query or _only_reads()):
            name = f"{Path(source).as_uri()}?mode=ro&immutable=1"  # so that it makes no files beside it
        else:
            name = f"{Path(self._copied(path)).as_uri()}?{query}"
        connection = real(name, *args, **kwargs | {"uri": True})
        connection.set_authorizer(partial(self._authorize, None if name is database else self.overlay.original(path)))
        return connection

    def _stays(self, source: str) -> bool:
        """It is a large original, and whole without a journal."""
        is_large = os.path.isfile(source) and os.path.getsize(source) > LARGE
        return is_large and not is_within(source, self.overlay.scratch) and not self._journals(source)

    def _journals(self, path: str) -> list[str]:
        return [path + end for end in ("-wal", "-journal") if os.path.exists(self.overlay.to_read(path + end))]

    def _copied(self, path: str) -> str:
        for journal in self._journals(path):
            self.overlay.to_change(journal)
        return self.overlay.to_change(path)

    def _authorize(self, original: str | None, action: int, name: str | None, *_: object) -> int:
        """SQLite asks this of each statement. The name that ATTACH is given cannot be changed, only refused."""
        with directly():
            if action in CHANGES and original and not is_within(original, self.overlay.scratch):
                self.changed(original)
            if action == sqlite3.SQLITE_ATTACH and name not in ("", ":memory:"):
                if name and not name.startswith("file:") and is_within(os.path.abspath(name), self.overlay.scratch):
                    self._copied(name)
                elif not landlock.version():
                    return sqlite3.SQLITE_DENY
        return sqlite3.SQLITE_OK


def _only_reads() -> bool:
    """By the program's text. If this is mistaken, a write fails, and harms nothing."""
    text = "".join(line for label in list(linecache.cache) if is_users(label) for line in linecache.getlines(label))
    return bool(READS.search(text)) and not WRITES.search(text)
