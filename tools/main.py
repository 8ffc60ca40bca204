"""The entry points: find the command, run it, and turn whatever ends it into an exit status."""

import os
import signal
import sys
from functools import partial
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from transphrase import __version__
from transphrase.errors import TransphraseError, UsageError
from transphrase.text import printable

COMMANDS = (
    *("read", "esac2jsonl", "corpus", "augment", "split", "train"),
    *("segment", "themes", "score", "kappa", "show", "export"),
)
"""Each is a module of this package with a function `command`."""
BAD_INPUT, BAD_USAGE, SYSTEM_FAULT = 1, 2, 3


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"transphrase {__version__}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find the phrases and themes of melodies. The commands pipe together over JSONL."""


def build_app(only: str | None = None) -> typer.Typer:
    """All commands as one program, or a single command as its own."""
    app = typer.Typer(
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    if only is None:
        app.callback(no_args_is_help=True)(_top)
    for name in [only] if only else COMMANDS:
        command = import_module(f"{__package__}.{name}").command
        app.command(name, context_settings={"help_option_names": ["-h", "--help"]})(command)
    return app


def main(only: str | None = None) -> NoReturn:
    # Work is spread over processes, so a thread pool in each would only compete.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    arguments, program = sys.argv[1:], only or "transphrase"
    if not only and arguments and arguments[0] in COMMANDS:
        only = arguments.pop(0)
        program = f"transphrase {only}"
    if only and arguments == ["--version"]:
        only = None
    _leave(_status(only, arguments, program))


def _status(only: str | None, arguments: list[str], program: str) -> int:
    def fail(message: object, status: int) -> int:
        print(f"{only or program}: {printable(message)}", file=sys.stderr)
        return status

    try:
        try:
            build_app(only)(arguments, prog_name=program)
        finally:
            sys.stdout.flush()
    except SystemExit as end:
        is_closed_pipe = isinstance(end.__context__, BrokenPipeError)
        return 128 + signal.SIGPIPE if is_closed_pipe else int(end.code or 0)
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except TransphraseError as error:
        return fail(error, BAD_USAGE if isinstance(error, UsageError) else BAD_INPUT)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return fail(f"{place}{error.strerror or error}", SYSTEM_FAULT)
    except MemoryError:
        return fail("out of memory; give less input at a time", SYSTEM_FAULT)
    except Exception as error:
        if os.environ.get("TRANSPHRASE_DEBUG"):
            raise
        return fail(f"internal error ({error!r}); please report it", SYSTEM_FAULT)
    return 0


def _leave(status: int) -> NoReturn:
    """Every file is closed by now, and tearing the interpreter down would only take time."""
    sys.stderr.flush()
    os._exit(status)


esac2jsonl, augment, train, segment, themes, score, kappa = (
    partial(main, name)
    for name in ("esac2jsonl", "augment", "train", "segment", "themes", "score", "kappa")
)
