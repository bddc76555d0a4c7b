"""The forms in which callers may give files and GPUs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Union

from _hsaco import native

Path = Union[str, "os.PathLike[str]"]
Bytes = Union[bytes, bytearray, memoryview]
Source = Union[Path, Bytes]
Sources = Union[Source, Iterable[Path]]
Gpus = Union[str, Iterable[str]]
Patterns = Union[str, Iterable[str]]

BYTES = (bytes, bytearray, memoryview)


def path(given: Path) -> str:
    """A path for the library, which would take `-` for a standard stream."""
    text = os.fsdecode(given)
    return os.path.join(os.curdir, text) if text == "-" else text


def existing(given: Path) -> str:
    """The same, after the usual `OSError` if nothing is there."""
    os.stat(os.fspath(given))
    return path(given)


def sources(given: Sources) -> bytes | list[str]:
    """One file's bytes, or paths."""
    if isinstance(given, BYTES):
        return bytes(given)
    return [existing(each) for each in ([given] if isinstance(given, (str, os.PathLike)) else given)]


def gpus(given: Gpus) -> list[str]:
    """Names, of which there must be one: with none, a check would pass or fail for no reason."""
    names = given.replace(", Inc.", " Inc.").split(",") if isinstance(given, str) else list(given)
    if not names:
        raise ValueError("name at least one GPU")
    return names


def selection(gpu: Gpus | None, kernel: Patterns = (), ignore: Patterns = ()) -> native.Selection:
    """A comma in a pattern is a part of it."""
    wanted, ignored = ([given] if isinstance(given, str) else list(given) for given in (kernel, ignore))
    return native.Selection([] if gpu is None else gpus(gpu), wanted, ignored)


def destination(output: Path | None, in_place: bool, dry_run: bool) -> tuple[str | None, bool]:
    """Where a rewritten file goes."""
    if (output is not None) + in_place + dry_run != 1:
        raise ValueError("give one of output, in_place and dry_run")
    return None if output is None else path(output), in_place


def folders(given: Path | Iterable[Path] | None) -> list[str] | None:
    """Where sources may include files from."""
    if isinstance(given, (str, os.PathLike)):
        return [os.fsdecode(given)]
    return None if given is None else [os.fsdecode(folder) for folder in given]


def symbols(given: Mapping[str, int] | None) -> list[tuple[str, int]]:
    """Symbols have 64 bits, and masks are written unsigned."""
    return [(name, value - 2**64 if 2**63 <= value < 2**64 else value) for name, value in (given or {}).items()]
