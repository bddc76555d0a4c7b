"""Cuts a file down to the code that some GPUs would load."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

from _hsaco import native

from . import _arguments
from ._errors import warn
from ._values import make, make_all


@dataclass(frozen=True)
class PrunedTarget:
    """The code for one target that was kept, or that was removed.

    Attributes:
        target: A target ID.
        kept: Which of the two.
        objects: How many code objects.
        size: Their bytes, unpacked.
    """

    target: str
    kept: bool
    objects: int
    size: int


@dataclass(frozen=True)
class PrunedFile:
    """A file that holds bundles.

    Attributes:
        file: The file on disk.
        members: The way from there through zips, outermost first.
        bundles: How many it has.
        empty_bundles: In how many no code is left.
        old_size: In bytes.
        new_size: In bytes.
    """

    file: str
    members: tuple[str, ...]
    bundles: int
    empty_bundles: int
    old_size: int
    new_size: int


@dataclass(frozen=True)
class RemovedFile:
    """A file, link or folder that is only for other GPUs, and goes as a whole.

    Attributes:
        file: The file on disk.
        members: The way from there through zips, outermost first.
        size: In bytes.
    """

    file: str
    members: tuple[str, ...]
    size: int


@dataclass(frozen=True)
class Pruned:
    """What `prune` did, or would do.

    Attributes:
        old_size: In bytes.
        new_size: In bytes.
        warnings: What to know before using the new file, such as a bundle that has no code for a GPU.
        targets: Those that were kept come first.
        files: Each that holds bundles.
        removed: What goes as a whole.
    """

    old_size: int
    new_size: int
    warnings: tuple[str, ...]
    targets: tuple[PrunedTarget, ...] = field(repr=False)
    files: tuple[PrunedFile, ...] = field(repr=False, compare=False)
    removed: tuple[RemovedFile, ...] = field(repr=False, compare=False)


def prune(
    file: _arguments.Path,
    keep: _arguments.Gpus,
    output: _arguments.Path | None = None,
    *,
    in_place: bool = False,
    dry_run: bool = False,
    compress: bool = False,
    force: bool = False,
) -> Pruned:
    """Keep in each bundle what the HIP runtime would pick for some GPUs. A failure leaves every file whole.

    Give one of `output`, `in_place` and `dry_run`. Each warning is also a `HsacoWarning`.

    Args:
        file: The path of a library, program, DLL, bundle, wheel or folder.
        keep: Every GPU that the file must run on, such as `"gfx942"` or `"MI300X"`.
        output: Where to write the new file or folder.
        in_place: Replace the input.
        dry_run: Work out the exact size, and write nothing.
        compress: Also compress plain bundles, which takes ROCm 6.2 or later.
        force: Go ahead though a GPU finds no code, or the file's runtime may be too old for `compress`.

    Raises:
        PruneError: The file cannot be pruned, or not without `force`, or `output` is the input.
        ReadError: A part is damaged.
        UnknownGpuError: `keep` names none.
    """
    if isinstance(file, _arguments.BYTES):
        raise TypeError("prune takes a path, not the bytes of a file")
    destination = _arguments.destination(output, in_place, dry_run)
    report = json.loads(native.prune(_arguments.existing(file), _arguments.gpus(keep), destination, compress, force))
    warn(report["warnings"])
    return make(
        Pruned,
        report,
        targets=make_all(PrunedTarget, report["targets"]),
        files=make_all(PrunedFile, report["files"]),
        removed=make_all(RemovedFile, report["removed"]),
    )
