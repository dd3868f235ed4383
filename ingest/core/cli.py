"""The entry point shared by `ictus` and `ictus-train`: lazy subcommands and one-line errors."""

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module

from ingest.core.errors import InputError
from ingest.core.version import VERSION


def run_command(
    program: str, package: str, commands: Mapping[str, str], arguments: Sequence[str]
) -> int:
    """Run the subcommand `arguments[0]` and return its exit status.

    `commands` maps each subcommand to its help text. Only the selected subcommand's module is
    imported from `package`. `program` is the name in usage and error messages.
    """
    for stream in (sys.stdout, sys.stderr):
        # A Windows pipe defaults to the ANSI code page, which cannot encode all text.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    parser = argparse.ArgumentParser(prog=program)
    parser.add_argument("--version", action="version", version=f"{program} {VERSION}")
    subcommands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in commands.items():
        subcommand = subcommands.add_parser(name, help=summary, description=summary)
        if name in arguments[:1]:
            module = import_module(f"{package}.{name}")
            module.add_arguments(subcommand)
            subcommand.set_defaults(run=module.run)
    namespace = parser.parse_args(arguments)
    try:
        status: int = namespace.run(namespace)
    except InputError as error:
        return report_error(program, str(error))
    except BrokenPipeError:
        return 1
    except OSError as error:
        return report_error(program, str(InputError(error.strerror or str(error), error.filename)))
    except KeyboardInterrupt:
        report_error(program, "interrupted")
        return 130
    return status


def skip_final_garbage_collection() -> None:
    """Skip the garbage collection at exit, which takes a tenth of a short command's time."""
    atexit.register(gc.freeze)


def report_error(program: str, message: str) -> int:
    """Print `message` to stderr, prefixed with `program`, and return exit status 1."""
    print(f"{program}: {message}", file=sys.stderr)
    return 1
