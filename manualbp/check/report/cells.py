"""Call a cell what a running notebook calls it: In [7]."""

import linecache
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, is_dataclass, replace
from typing import Any

from manualbp.check.report.place import Place
from manualbp.check.report.report import Report


@dataclass(frozen=True)
class Prompt:
    number: int
    lines_dropped: int = 0  # IPython compiles a cell without the blank lines at its top

    def __str__(self) -> str:
        return f"In [{self.number}]"


def in_running_cells(report: Report) -> Report:
    """A kernel compiles a cell under the name of a temporary file, which exists only in linecache."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        return report
    history = shell.history_manager
    by_code = {
        code.strip(): Prompt(number, raw[: len(raw) - len(raw.lstrip())].count("\n"))
        for number, (raw, code) in enumerate(zip(history.input_hist_raw, history.input_hist_parsed, strict=False))
    }
    codes = {label: "".join(linecache.getlines(label)).strip() for label in list(linecache.cache) if "ipy" in label}
    return with_prompts(report, {label: by_code[code] for label, code in codes.items() if code and code in by_code})


def with_prompts(report: Report, prompts: Mapping[str, Prompt]) -> Report:
    """`prompts` is by label. A label may stand in any of a report's sentences, and not only in its places."""
    labels = re.compile(rf"({'|'.join(map(re.escape, prompts))})(?!\d)(?:, line (\d+))?")

    def named(found: re.Match[str]) -> str:
        prompt = prompts[found[1]]
        return f"{prompt}, line {int(found[2]) + prompt.lines_dropped}" if found[2] else str(prompt)

    def renamed(value: Any) -> Any:
        if isinstance(value, Place) and (prompt := prompts.get(str(value).rpartition(", line ")[0])):
            value = replace(value, file=str(prompt), cell=None, line=value.line + prompt.lines_dropped)
        if is_dataclass(value) and type(value).__module__.startswith("manualbp.check."):
            return type(value)(**{name: renamed(each) for name, each in vars(value).items()})  # type: ignore[misc]
        if type(value) is tuple:
            return tuple(map(renamed, value))
        return labels.sub(named, value) if type(value) is str else value

    return renamed(report) if prompts else report
