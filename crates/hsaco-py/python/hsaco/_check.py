"""Would the HIP runtime find code for a GPU?"""

from __future__ import annotations

import json
from dataclasses import dataclass, fields
from typing import Any

from _hsaco import native

from . import _arguments
from ._errors import ReadError, warn


@dataclass(frozen=True)
class Gap:
    """Bundles in which the runtime would find nothing.

    Attributes:
        bundles: Their numbers in the file.
        holds: The targets that each holds instead.
        offload_arch: The `--offload-arch` that would fill the gap, if the code is what is lacking.
        missing_archives: The kpack archives in which the code would be, and which are not there.
        table_too_long: Whether the table is too long for the runtime, so that it finds nothing for any GPU.
        refusal: If the trouble is not that code for the GPU is lacking, what each has that the runtime refuses.
    """

    bundles: tuple[int, ...]
    holds: tuple[str, ...]
    offload_arch: str | None
    missing_archives: tuple[str, ...]
    table_too_long: bool
    refusal: str | None


@dataclass(frozen=True)
class Verdict:
    """Whether one file runs on one GPU. It is true if it does.

    Attributes:
        file: The file on disk. Files that are each named for their GPU are judged together, under a name with `*`.
        members: The way from there through zips and archives, outermost first.
        gpu: A target ID.
        runs: Whether every bundle has code for it, under some setting of the features that `gpu` leaves unstated.
        only_as: If it runs under only some of those settings, these.
        bundles: How many the file has.
        loads: The targets of the code that would be loaded.
        gaps: The bundles that lack code. Those that hold the same share one gap.
        rocm: The release whose runtime this is the verdict of, such as `"6.4"`.
        oldest_rocm: The oldest release that loads the code, if any does.
    """

    file: str
    members: tuple[str, ...]
    gpu: str
    runs: bool
    only_as: tuple[str, ...]
    bundles: int
    loads: tuple[str, ...]
    gaps: tuple[Gap, ...]
    rocm: str
    oldest_rocm: str | None

    def __bool__(self) -> bool:
        return self.runs


@dataclass(frozen=True)
class Check:
    """The answer of `check`. It is true if it passes.

    Attributes:
        passes: Whether every input holds GPU code, and runs on every GPU.
        verdicts: For each file that holds GPU code, one for each GPU.
        without_code: The inputs in which there is no code for any AMD GPU.
    """

    passes: bool
    verdicts: tuple[Verdict, ...]
    without_code: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.passes


def _fields(kind: type[Gap | Verdict], report: dict[str, Any]) -> dict[str, Any]:
    values = ((field.name, report[field.name]) for field in fields(kind))
    return {name: tuple(value) if isinstance(value, list) else value for name, value in values}


def _verdict(report: dict[str, Any]) -> Verdict:
    gaps = [Gap(**_fields(Gap, gap)) for gap in report["gaps"]]
    return Verdict(**_fields(Verdict, {**report, "gaps": gaps}))


def check(source: _arguments.Sources, gpu: _arguments.Gpus | None = None, *, rocm: str | None = None) -> Check:
    """Tell whether the HIP runtime would load code for every GPU from every bundle.

    A database that was not read is a `HsacoWarning`.

    Args:
        source: A path, several, or the bytes of a file.
        gpu: One or several, such as `"gfx90a:xnack-"` or `"MI300X"`. The default is those of this machine.
        rocm: The release, such as `"6.4"`. The default is the newest that each file is linked to.

    Raises:
        ReadError: A part is damaged, so there is no answer.
        UnknownGpuError: `gpu` names none.
        ValueError: `rocm` is no release.
    """
    answer = native.check(_arguments.sources(source), None if gpu is None else _arguments.gpus(gpu), rocm)
    report, passes = json.loads(answer)
    if report["damage"]:
        raise ReadError("\n".join(report["damage"]))
    warn(report["unread"])
    return Check(passes, tuple(map(_verdict, report["verdicts"])), tuple(report["without_code"]))
