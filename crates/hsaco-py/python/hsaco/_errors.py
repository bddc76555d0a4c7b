"""Exceptions and warnings."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal


class Error(Exception):
    """The base of hsaco's exceptions. A file that cannot be opened or written raises `OSError` instead."""

    def __str__(self) -> str:
        # The other arguments are there for `pickle`.
        return str(self.args[0]) if self.args else ""


class HsacoWarning(UserWarning):
    """What the command would print as a warning: the job was done, but someone should look."""


class UnknownGpuError(Error, ValueError):
    """A name is not that of a GPU, or none was named and this machine has none."""


class ReadError(Error):
    """A file is damaged, or holds nothing to work on.

    Attributes:
        file: The file on disk, if the error concerns just one.
        offset: Where the damaged part starts in it or in its member, if that is known.
    """

    def __init__(self, message: str, file: str | None = None, offset: int | None = None) -> None:
        super().__init__(message, file, offset)
        self.file = file
        self.offset = offset


@dataclass(frozen=True)
class Diagnostic:
    """An error or warning of the assembler. `str` gives it as the command prints it, with the source line.

    Attributes:
        severity: `"error"` or `"warning"`.
        file: The name of the source, or of the included file.
        line: From 1. It is 0 for what concerns the whole file.
        column: In bytes, from 1.
        message: What is wrong.
        help: What to write instead, if that is known.
    """

    severity: Literal["error", "warning"]
    file: str
    line: int
    column: int
    message: str
    help: str | None
    _text: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self._text


class AssemblyError(Error):
    """A source does not assemble.

    Attributes:
        diagnostics: All of its errors and warnings.
        file: That of the first error.
        line: That of the first error.
        column: That of the first error.
    """

    def __init__(self, message: str, diagnostics: tuple[Diagnostic, ...]) -> None:
        super().__init__(message, diagnostics)
        first = next(diagnostic for diagnostic in diagnostics if diagnostic.severity == "error")
        self.diagnostics = diagnostics
        self.file = first.file
        self.line = first.line
        self.column = first.column


class LinkError(Error):
    """Objects do not link.

    Attributes:
        errors: Each message, which names the inputs at fault.
    """

    def __init__(self, message: str, errors: tuple[str, ...]) -> None:
        super().__init__(message, errors)
        self.errors = errors


class PruneError(Error):
    """A sound file cannot be pruned, or not safely. Nothing was written."""


class ReplaceError(Error):
    """A code object cannot be put into a sound file, or not safely. Nothing was written."""


def warn(messages: Iterable[object]) -> None:
    """Warn in the name of whoever called the public function that calls this."""
    for message in messages:
        warnings.warn(str(message), HsacoWarning, stacklevel=3)
