"""Cuts a file down to the code that some GPUs would load."""

from __future__ import annotations

from dataclasses import dataclass

from _hsaco import native

from . import _arguments
from ._errors import warn


@dataclass(frozen=True)
class Pruned:
    """What `prune` did, or would do.

    Attributes:
        old_size: In bytes.
        new_size: In bytes.
        warnings: What to know before using the new file, such as a bundle that has no code for a GPU.
    """

    old_size: int
    new_size: int
    warnings: tuple[str, ...]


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
    if (output is not None) + in_place + dry_run != 1:
        raise ValueError("give one of output, in_place and dry_run")
    target = None if output is None else _arguments.path(output)
    path, gpus = _arguments.existing(file), _arguments.gpus(keep)
    old, new, warnings = native.prune(path, gpus, target, in_place, compress, force)
    warn(warnings)
    return Pruned(old, new, tuple(warnings))
