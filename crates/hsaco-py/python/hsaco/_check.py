"""Would the HIP runtime find code for a GPU?"""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from _hsaco import native

from . import _arguments
from ._errors import ReadError, warn
from ._values import make, make_all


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
        rocm_source: Why that release was taken, by the words of `hsaco check --json`, such as `"newest"`.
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
    rocm_source: str

    def __bool__(self) -> bool:
        return self.runs


@dataclass(frozen=True)
class Override:
    """A GPU that lacks code, but could pass for a sibling that has it.

    Attributes:
        gpu: A target ID.
        sibling: The GPU whose code it would load.
        version: The value of `HSA_OVERRIDE_GFX_VERSION` for that.
    """

    gpu: str
    sibling: str
    version: str


@dataclass(frozen=True)
class Check:
    """The answer of `check`. It is true if it passes.

    Attributes:
        passes: Whether every input holds GPU code, and runs on every GPU.
        verdicts: For each file that holds GPU code, one for each GPU.
        without_code: The inputs in which there is no code for any AMD GPU.
        overrides: Ways around a no.
    """

    passes: bool
    verdicts: tuple[Verdict, ...]
    without_code: tuple[str, ...]
    overrides: tuple[Override, ...]

    def __bool__(self) -> bool:
        return self.passes


def _verdict(report: dict[str, Any]) -> Verdict:
    return make(Verdict, report, gaps=make_all(Gap, report["gaps"]))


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
    verdicts, overrides = tuple(map(_verdict, report["verdicts"])), make_all(Override, report["overrides"])
    return make(Check, report, passes=passes, verdicts=verdicts, overrides=overrides)
