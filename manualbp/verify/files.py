"""Read cases from a JSON file."""

import json
from pathlib import Path
from typing import Any

from manualbp.verify.case import Case

MAX_FILE_BYTES = 64 * 2**20


def read_cases(path: Path) -> list[tuple[Case, dict[str, Any]]]:
    """Each case in a file of one case or a list of them, beside the object that it was read from."""
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MB for a case file. Use fewer rows.")
    try:
        parsed = json.loads(content, object_pairs_hook=_without_repeats)  # takes UTF-8, -16 and -32, marked or not
    except json.JSONDecodeError as error:
        line = error.doc[error.pos - error.colno + 1 :][max(0, error.colno - 30) : error.colno + 30].split("\n")[0]
        near = f", near {line.strip()!r}" if line.strip() else ""
        raise ValueError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}{near}). "
            'JSON wants "straight double quotes" and 0.5 for .5, and has no comments or trailing commas.'
        ) from None
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not text in UTF-8 or UTF-16. Save it as UTF-8 JSON.") from None
    except RecursionError:
        raise ValueError(f"{path} nests its lists far deeper than a case does.") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if parsed == []:
        raise ValueError(f"{path} holds an empty list; expected at least one case.")
    found = []
    for number, fields in enumerate(parsed if isinstance(parsed, list) else [parsed], start=1):
        try:
            found.append((Case.from_dict(fields), fields))
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path}{f', case {number}' if isinstance(parsed, list) else ''}: {error}") from None
    return found


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the key {key!r} appears twice in one object. Keep one.")
        fields[key] = value
    return fields
