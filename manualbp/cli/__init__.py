"""The command line: arguments in, reports out. Each command imports what it needs, so that --help is quick."""

import argparse
import gc
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version

from manualbp.cli.check import add_check, add_mistakes, parse_for_program
from manualbp.cli.grade import add_grade
from manualbp.cli.teach import add_exercise, add_explain
from manualbp.cli.verify import add_vectors, add_verify
from manualbp.terminal import flush_or_drop, prepare_streams, printable


def main(argv: Sequence[str] | None = None) -> int:
    prepare_streams()
    try:
        arguments = parse_for_program(_parser(), sys.argv[1:] if argv is None else argv)
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return 141
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, TypeError) as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        return 130
    finally:
        flush_or_drop(sys.stdout)
        flush_or_drop(sys.stderr)
    return status


def run() -> int:
    """As a program. Loading JAX makes some million lasting objects, and the collector would walk them over and over."""
    gc.set_threshold(200_000)
    try:
        return main()
    finally:
        gc.freeze()


def _fail(message: str) -> int:
    with suppress(OSError):  # standard error may be the stream that failed
        print(printable(f"manualbp: {message}"), file=sys.stderr)
    return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="manualbp", description="Backpropagation by hand, verified against JAX.")
    parser.add_argument("--version", action="version", version=f"manualbp {version('manualbp')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for add in (add_check, add_grade, add_mistakes, add_explain, add_exercise, add_verify, add_vectors):
        add(commands)
    return parser
