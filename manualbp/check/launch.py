"""Start one of our own modules as a child, in a scratch folder."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from manualbp.check.child import wire
from manualbp.check.child.process import Process
from manualbp.check.failure import Cause, Unusable
from manualbp.check.options import Options
from manualbp.check.source.files import EDITED_FILE

ENVIRONMENT = {
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
    "PYTHONHASHSEED": "0",
    "PYTHONIOENCODING": "utf-8:replace",
    "MPLBACKEND": "Agg",
}
# All that a submission inherits: what finds programs, libraries and packages, and the language.
NEEDED = re.compile(
    r"PATH|HOME|USER|LOGNAME|TZ|LANG|LC_\w+|(DY)?LD_LIBRARY_PATH|CONDA_PREFIX|OCTAVE_(EXEC_)?HOME"
    r"|PYTHON(HOME|USERBASE|NOUSERSITE|UTF8)|SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|PATHEXT|USER(NAME|PROFILE)|APPDATA"
)


@dataclass(frozen=True)
class Child:
    process: Process
    scratch: Path

    def ask(self, **request: Any) -> Any:
        line = self.process.ask(wire.encode(request))
        try:
            reply = wire.decode(line)
            if "unusable" in reply:
                raise Unusable(reply["unusable"], Cause(reply["cause"]))
            return reply["result"]
        except (ValueError, TypeError, KeyError):
            raise Unusable("It writes into the checker's own pipe, or forks. Remove that.") from None

    def opened(self, name: str) -> IO[bytes]:
        """A file that it has left in scratch. We may read what it may not, so the name must lead nowhere else."""
        path = self.scratch.resolve() / Path(name).name
        if path.resolve() != path or not path.is_file() or path.stat().st_nlink > 1:
            raise Unusable("It removes or replaces the checker's own files, in the temporary folder. Remove that.")
        return path.open("rb")


@contextmanager
def child(module: str, options: Options) -> Iterator[Child]:
    """It finds manualbp where this process did, be that a checkout or an installation."""
    search = [str(Path(__file__).parents[2]), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    search = [os.path.abspath(folder) for folder in search[search[0].endswith("-packages") :] if folder]
    with tempfile.TemporaryDirectory(prefix="manualbp-", ignore_cleanup_errors=True) as scratch:
        (Path(scratch) / EDITED_FILE).write_text(json.dumps(dict(options.edited)), encoding="ascii")
        inherited = {k: v for k, v in os.environ.items() if options.readable is None or NEEDED.fullmatch(k)}
        temporary = dict.fromkeys(["TMPDIR", "TEMP", "TMP"], scratch)
        environment = inherited | ENVIRONMENT | temporary | {"PYTHONPATH": os.pathsep.join(search)}
        command = [sys.executable, "-P", "-m", module]
        process = Process(command, options.timeout, Path(scratch), environment, options.cancelled)
        try:
            yield Child(process, Path(scratch))
        finally:
            process.stop()


def file_request(path: Path, options: Options) -> dict[str, str | None]:
    paths = {"path": path, "root": options.root, "adapter": options.adapter}
    readable = "\0".join(map(str, options.readable or ())) or None  # no path holds that character
    return {key: str(each.resolve()) if each else None for key, each in paths.items()} | {"readable": readable}
