"""The child's side of the pipe."""

import json
import os
import random
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np

from manualbp.check.child import wire
from manualbp.check.source.crashes import crash_of
from manualbp.check.source.files import EDITED, EDITED_FILE


def take_over(*, keeps_printing: bool) -> tuple[IO[bytes], IO[bytes]]:
    """The requests and the replies. The user's code finds its input closed, and prints to standard error or nowhere."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2 if keeps_printing else nowhere, 1)
    if not keeps_printing:
        sys.stderr = sys.stdout  # progress bars
    warnings.simplefilter("ignore")
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 - it is the one that their code draws from
    EDITED.update(json.loads(Path(EDITED_FILE).read_bytes()))
    return requests, replies


def serve(answer: Callable[[dict[str, Any]], Any], *, keeps_printing: bool) -> None:
    """Until the requests end. One that fails gets the reason for its reply."""
    requests, replies = take_over(keeps_printing=keeps_printing)
    for line in requests:
        try:
            reply = {"result": answer(wire.decode(line))}
        except BaseException as error:
            crash = crash_of(error, is_from_our_code=True)
            reply = {"unusable": str(crash), "cause": crash.cause}
        replies.write(wire.encode(reply))
        replies.flush()
