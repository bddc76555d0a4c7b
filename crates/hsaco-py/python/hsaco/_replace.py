"""Puts a rebuilt code object back."""

from __future__ import annotations

import json
from dataclasses import dataclass

from _hsaco import native

from . import _arguments
from ._errors import warn
from ._values import make


@dataclass(frozen=True)
class Replaced:
    """What `replace` did, or would do.

    Attributes:
        old_size: Of the file, in bytes.
        new_size: In bytes.
        members: The way through zips to the place of the code object, outermost first.
        bundle: The number of its bundle there.
        id: The name of its entry in that bundle.
        target: Its target ID.
        warnings: What to know before using the new file.
    """

    old_size: int
    new_size: int
    members: tuple[str, ...]
    bundle: int
    id: str
    target: str | None
    warnings: tuple[str, ...]


def replace(
    file: _arguments.Path,
    code_object: _arguments.Source,
    output: _arguments.Path | None = None,
    *,
    in_place: bool = False,
    dry_run: bool = False,
    gpu: _arguments.Gpus | None = None,
    kernel: _arguments.Patterns = (),
    bundle: int | None = None,
    member: str | None = None,
    force: bool = False,
) -> Replaced:
    """Put a code object in the place of the one with its target and its kernels. A failure leaves every file whole.

    Give one of `output`, `in_place` and `dry_run`. Each warning is also a `HsacoWarning`.

    Args:
        file: The path of a library, program, DLL, bundle or wheel.
        code_object: The new one, as bytes or a path.
        output: Where to write the new file.
        in_place: Replace the input.
        dry_run: Work out the exact size, and write nothing.
        gpu: Only look at the code that runs on one of these.
        kernel: Only look at code objects with such a kernel.
        bundle: Only look in the bundle with this number.
        member: Only look in this member of a wheel or zip.
        force: Go ahead though the host code could not use the new object, or `lint` finds new errors in it.

    Raises:
        ReplaceError: It fits no place or several, or not without `force`, or `output` is an input.
        ReadError: A part is damaged.
    """
    if isinstance(file, _arguments.BYTES):
        raise TypeError("replace takes a path, not the bytes of a file")
    destination, selection = _arguments.destination(output, in_place, dry_run), _arguments.selection(gpu, kernel)
    new = bytes(code_object) if isinstance(code_object, _arguments.BYTES) else _arguments.existing(code_object)
    report = json.loads(native.replace(_arguments.existing(file), new, destination, selection, (bundle, member), force))
    warn(report["warnings"])
    return make(Replaced, report)
