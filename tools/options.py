"""Bundles of options that several commands share."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from transphrase.errors import UsageError
from transphrase.formats.options import PhraseMark, ReadOptions

Device = Annotated[
    Literal["cpu", "cuda"], Option(help="Where the network runs. cuda needs the train extra.")
]
Seed = Annotated[int, Option(min=0, help="The seed of every random choice.")]
TaskName = Annotated[
    Literal["phrases", "themes"] | None,
    Option("--task", help="The layer to compare. Inferred when the labels have only one."),
]
Paths = Annotated[
    list[str] | None,
    Argument(
        metavar="[PATH]...",
        show_default=False,
        help="Records, music files or folders. With none, or -, standard input.",
    ),
]
Jobs = Annotated[
    int | None, Option(min=1, help="Worker processes. Default: the cores this process may use.")
]
Strict = Annotated[bool, Option("--strict", help="Stop at the first bad record or file.")]


@dataclass
class Inputs:
    paths: Paths = None
    files_from: Annotated[
        str | None,
        Option(metavar="LIST", help="Read paths from LIST, or -: one a line, or as find -print0."),
    ] = None
    strict: Strict = False


@dataclass
class Reading:
    format: Annotated[
        Literal["jsonl", "midi", "abc", "kern", "esac", "musicxml", "mei", "table"] | None,
        Option(help="Read all input as this format."),
    ] = None
    track: Annotated[
        str | None, Option(help="The track, part, voice or spine to read: a name or a number.")
    ] = None
    unfold: Annotated[bool, Option("--unfold", help="Play repeats out.")] = False
    phrases: Annotated[PhraseMark | None, Option(help="Take these marks as phrase ends.")] = None
    theme_track: Annotated[
        str | None, Option(help="A MIDI track that holds the theme's notes: a name or a number.")
    ] = None

    def options(self) -> ReadOptions:
        return ReadOptions(**vars(self))


@dataclass
class Batch:
    """For long runs that nobody watches."""

    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write to FILE, which appears whole or not at all."),
    ] = None
    resume: Annotated[
        bool, Option("--resume", help="Keep a journal beside --out, and do only what it lacks.")
    ] = False
    rejects: Annotated[
        Path | None, Option(metavar="FILE", help="List each failure and its reason, as JSONL.")
    ] = None
    max_failures: Annotated[
        str, Option(metavar="N|P%", help="Exit with 0 when no more than this many inputs fail.")
    ] = "0"
    shard: Annotated[
        str, Option(metavar="I/N", help="Do only part I of N, counted from 1 and chosen by id.")
    ] = "1/1"
    jobs: Jobs = None

    def __post_init__(self) -> None:
        if self.resume and not self.out:
            raise UsageError("--resume needs --out FILE")
        if self.out and self.rejects and self.out.resolve() == self.rejects.resolve():
            raise UsageError("--out and --rejects name one file; give two")
        if not re.fullmatch(r"\d+|\d+(\.\d+)?%", self.max_failures):
            raise UsageError("--max-failures takes a count, such as 10, or a share, such as 2.5%")
        if not re.fullmatch(r"\d+/\d+", self.shard) or not 1 <= self.part[0] <= self.part[1]:
            raise UsageError("--shard takes I/N with I from 1 to N, such as 1/4")

    @property
    def part(self) -> list[int]:
        return [int(number) for number in self.shard.split("/")]

    def allowed_failures(self, inputs: int) -> float:
        number = float(self.max_failures.rstrip("%"))
        return number * inputs / 100 if self.max_failures.endswith("%") else number


def bundled(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each field of a dataclass parameter as an option of its own."""
    own = inspect.signature(command).parameters.values()
    bundles: dict[str, Any] = {p.name: p.annotation for p in own if is_dataclass(p.annotation)}
    flat = [p for p in own if p.name not in bundles]
    flat += [
        p for bundle in bundles.values() for p in inspect.signature(bundle).parameters.values()
    ]

    @wraps(command)
    def run(**values: Any) -> None:
        for name, bundle in bundles.items():
            values[name] = bundle(
                **{field.name: values.pop(field.name) for field in fields(bundle)}
            )
        command(**values)

    keywords = [p.replace(kind=inspect.Parameter.KEYWORD_ONLY) for p in flat]
    vars(run)["__signature__"] = inspect.Signature(keywords)
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run
