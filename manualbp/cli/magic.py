"""%check, the command for a running notebook."""

import argparse
import json
import shlex
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from IPython.core.error import UsageError

from manualbp.cli.check import add_checking_options, parse_for_program, report_for
from manualbp.cli.session import Cell, as_notebook

if TYPE_CHECKING:
    from manualbp.check.report.report import Report


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def register(shell: Any) -> None:
    ids: dict[int, str] = {}  # what the editor calls the cell of each prompt, if it says
    deleted: set[int] = set()

    def note_cell(*_: object) -> None:
        request = getattr(shell, "parent_header", {}).get("metadata", {})  # a terminal has none
        deleted.update(number for number, name in ids.items() if name in request.get("deletedCells", ()))
        ids[len(shell.history_manager.input_hist_raw)] = request.get("cellId", "")

    def check(line: str) -> "Report | None":
        """Check the backprop in the cells that have been run so far. `%check --help` lists the options."""
        try:
            arguments = parse_for_program(_parser(), ["check", *shlex.split(line, comments=True)])
            runs = enumerate(shell.history_manager.input_hist_raw)
            cells = as_notebook([Cell(number, text, ids.get(number, "")) for number, text in runs])
            return _report([cell for cell in cells if cell.number not in deleted], arguments)
        except SystemExit:  # --help has been answered
            return None
        except (OSError, ValueError, TypeError) as error:
            raise UsageError(str(error)) from None

    shell.events.register("pre_run_cell", note_cell)
    shell.register_magic_function(check)


def _parser() -> Parser:
    parser = Parser(prog="%")
    check = parser.add_subparsers().add_parser("check", prog="%check")
    check.add_argument("function", nargs="?", metavar="FUNCTION", help="check only this function or class")
    add_checking_options(check)
    check.set_defaults(exec=None, gradescope=None)
    return parser


def _report(cells: list[Cell], arguments: argparse.Namespace) -> "Report":
    from manualbp.check.report.cells import Prompt, with_prompts

    notebook = {"cells": [{"cell_type": "code", "source": cell.text} for cell in cells]}
    # It must be in the kernel's folder, since that is where the cells find their data and their modules.
    handle, name = tempfile.mkstemp(".ipynb", ".manualbp-", Path.cwd())
    path = Path(name)
    try:
        with open(handle, "w", encoding="utf-8") as file:
            json.dump(notebook, file)
        arguments.file = f"{path}:{arguments.function}" if arguments.function else name
        report = report_for(arguments)
    finally:
        path.unlink()
    prompts = {f"{path.name}, code cell {place}": Prompt(cell.number) for place, cell in enumerate(cells, start=1)}
    report = with_prompts(report, prompts)
    reason = report.reason.replace(path.name, "this notebook")
    return replace(report, source="this notebook", reason=reason, diff=None)  # there is no file to patch
