"""Every kernel in some files, as values or as a page."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass

from _hsaco import native

from . import _arguments
from ._errors import ReadError, warn
from ._resources import Resources, figures


@dataclass(frozen=True, repr=False)
class ListedKernel(Resources):
    """A kernel's `Resources`, and where it is.

    Attributes:
        file: The file on disk that it is in, or `"<bytes>"`.
        members: The way from there through zips and archives, outermost first.
        bundle: The number of its bundle there.
        target: A target ID; `None` if the file names no processor that hsaco knows.
    """

    file: str
    members: tuple[str, ...]
    bundle: int
    target: str | None


def kernels(
    source: _arguments.Sources,
    gpu: _arguments.Gpus | None = None,
    *,
    kernel: _arguments.Patterns = (),
    ignore: _arguments.Patterns = (),
    lds: int | None = None,
    workgroup: int | None = None,
    loops: bool = False,
) -> tuple[ListedKernel, ...]:
    """Read what every kernel uses, on all cores. Each damaged part gives a `HsacoWarning`.

    Args:
        source: A path, several, or the bytes of a file.
        gpu: Only the code that runs on one of these.
        kernel: Only those whose name, mangled or not, holds one of these texts or matches it as a glob.
        ignore: Leave out those that match in the same way.
        lds: Give the occupancy if a launch adds so many bytes of LDS to each work-group.
        workgroup: Give the occupancy for work-groups of so many work-items.
        loops: Decode the kernels, for `matrix_instructions` and `loop_spills`.

    Raises:
        ReadError: There is damage, and no sound kernel.
        UnknownGpuError: `gpu` names none.
    """
    selection = _arguments.selection(gpu, kernel, ignore)
    found = json.loads(native.kernels(_arguments.sources(source), selection, (lds, workgroup), loops))
    if found["damage"] and not found["kernels"]:
        raise ReadError("\n".join(found["damage"]))
    warn(found["damage"])
    return tuple(
        ListedKernel(
            **figures(it), file=it["file"], members=tuple(it["members"]), bundle=it["bundle"], target=it["target"]
        )
        for it in found["kernels"]
    )


def report(
    source: _arguments.Sources,
    gpu: _arguments.Gpus | None = None,
    *,
    kernel: _arguments.Patterns = (),
    title: str | None = None,
) -> str:
    """Make the HTML page of `hsaco report`. Save it as UTF-8. Each damaged part gives a `HsacoWarning`.

    Args:
        source: A path, several, or the bytes of a file.
        gpu: Only the code that runs on one of these.
        kernel: Only those whose name, mangled or not, holds one of these texts or matches it as a glob.
        title: The page's heading. The default is the names of the inputs.

    Raises:
        ReadError: There is no sound kernel.
        UnknownGpuError: `gpu` names none.
    """
    given = _arguments.sources(source)
    if title is None:
        paths = ["<bytes>"] if isinstance(given, bytes) else given
        title = ", ".join(os.fsencode(os.path.basename(os.path.normpath(it))).decode(errors="replace") for it in paths)
    page, damage = native.report(given, _arguments.selection(gpu, kernel), title)
    if not page:
        raise ReadError("\n".join(damage) or "there are no kernels to report on")
    warn(damage)
    return page.decode()
