"""What changed between two builds."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from _hsaco import native

from . import _arguments
from ._resources import Resources, figures


@dataclass(frozen=True)
class Difference:
    """One thing in which two kernels differ.

    Attributes:
        part: `"instructions"`, `"constants"`, `"descriptor"` or `"arguments"`. A later release may add others.
        name: A field of the descriptor, or an argument as in `"argument 2"`. Empty for instructions and constants.
        old: What that was, if it was there.
        new: What it is now.
    """

    part: str
    name: str
    old: str | None
    new: str | None


@dataclass(frozen=True, repr=False)
class Change:
    """A kernel that was added, removed or changed.

    Attributes:
        name: Its mangled name on the new side, or on the old if it was removed.
        file: Its file on that side.
        members: The way from there through zips and archives, outermost first.
        target: Its target on that side.
        old: `None` if it was added.
        new: `None` if it was removed.
        worse: What got worse, by the names that `hsaco diff --fail-on` takes, such as `"spills"` or `"occupancy"`.
        instructions: If asked for, the lines of a unified diff of its code and of what that reaches.
        differences: What differs beside its figures.
        paired_by: If it has two names, why they were paired: `"build_hash"`, `"signature"` or `"code"`.
    """

    name: str
    file: str
    members: tuple[str, ...]
    target: str | None
    old: Resources | None
    new: Resources | None
    worse: tuple[str, ...]
    instructions: tuple[str, ...]
    differences: tuple[Difference, ...]
    paired_by: str | None

    def __repr__(self) -> str:
        kind = "added" if self.old is None else "removed" if self.new is None else "changed"
        worse = f", worse in {', '.join(self.worse)}" if self.worse else ""
        return f"<Change {native.demangle(self.name)!r} on {self.target}: {kind}{worse}>"


@dataclass(frozen=True)
class Diff:
    """The answer of `diff`. It is true if anything changed.

    Attributes:
        changes: By target, then in the order of the new side, with the removed kernels last.
        unchanged: How many kernels are the same on both sides.
        code_compared: False if a side is saved JSON, which has no code.
    """

    changes: tuple[Change, ...]
    unchanged: int
    code_compared: bool

    def __bool__(self) -> bool:
        return bool(self.changes)


def _change(report: dict[str, Any], worse: list[str]) -> Change:
    old, new = (report[side] and Resources(**figures(report[side])) for side in ("old", "new"))
    place = report["file"], tuple(report["members"]), report["target"]
    lines = tuple(report["instructions"])
    differences = tuple(Difference(it["part"], it["name"], it["old"], it["new"]) for it in report["differences"])
    return Change((new or old).name, *place, old, new, tuple(worse), lines, differences, report["paired_by"])


def diff(
    old: _arguments.Sources,
    new: _arguments.Sources,
    *,
    gpu: _arguments.Gpus | None = None,
    across: tuple[str, str] | None = None,
    instructions: bool = False,
) -> Diff:
    """Compare the kernels of two builds: their resources, then their instructions, free of address noise.

    Args:
        old: A path, several, or the bytes of a file, which may also be the output of `hsaco kernels --json`.
        new: The same.
        gpu: Compare only the code that runs on one of these.
        across: Compare the old code for the first GPU with the new code for the second.
        instructions: Fill in `Change.instructions`.

    Raises:
        ReadError: A part is damaged, or there is nothing to compare.
        UnknownGpuError: `gpu` or `across` names none.
    """
    gpus = [] if gpu is None else _arguments.gpus(gpu)
    report, worse = json.loads(
        native.diff(_arguments.sources(old), _arguments.sources(new), gpus, across, instructions)
    )
    return Diff(tuple(map(_change, report["changes"], worse)), report["unchanged"], report["code_compared"])
