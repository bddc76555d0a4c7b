"""What changed between two builds."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from _hsaco import native

from . import _arguments
from ._resources import Resources, figures
from ._values import make_all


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
        old_hottest_loop: With `loops=True`, how many instructions of each class its hottest loop had.
        new_hottest_loop: And has.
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
    old_hottest_loop: dict[str, int] | None = field(hash=False)
    new_hottest_loop: dict[str, int] | None = field(hash=False)

    _COLUMNS = ("status", "demangled")

    @property
    def status(self) -> str:
        """`"added"`, `"removed"` or `"changed"`."""
        return "added" if self.old is None else "removed" if self.new is None else "changed"

    @property
    def demangled(self) -> str:
        """Its name as it was written in C++."""
        return native.demangle(self.name)

    def __repr__(self) -> str:
        worse = f", worse in {', '.join(self.worse)}" if self.worse else ""
        return f"<Change {self.demangled!r} on {self.target}: {self.status}{worse}>"


@dataclass(frozen=True)
class Renamed:
    """A kernel of which only the name changed.

    Attributes:
        old: Its mangled name before.
        new: And now.
        target: A target ID.
        paired_by: Why the two were paired: `"build_hash"`, `"signature"` or `"code"`.
    """

    old: str
    new: str
    target: str | None
    paired_by: str


@dataclass(frozen=True)
class Diff:
    """The answer of `diff`. It is true if anything changed.

    Attributes:
        changes: By target, then in the order of the new side, with the removed kernels last.
        unchanged: How many kernels are the same on both sides.
        code_compared: False if a side is saved JSON, which has no code.
        renamed: The kernels that are the same under another name.
    """

    changes: tuple[Change, ...]
    unchanged: int
    code_compared: bool
    renamed: tuple[Renamed, ...]

    def __bool__(self) -> bool:
        return bool(self.changes)


def _change(report: dict[str, Any], worse: list[str]) -> Change:
    old, new = (report[side] and Resources(**figures(report[side])) for side in ("old", "new"))
    place = report["file"], tuple(report["members"]), report["target"]
    lines = tuple(report["instructions"])
    details = make_all(Difference, report["differences"]), report["paired_by"]
    loops = report["old_hottest_loop"], report["new_hottest_loop"]
    return Change((new or old).name, *place, old, new, tuple(worse), lines, *details, *loops)


def diff(
    old: _arguments.Sources,
    new: _arguments.Sources,
    *,
    gpu: _arguments.Gpus | None = None,
    across: tuple[str, str] | None = None,
    instructions: bool = False,
    loops: bool = False,
    kernel: _arguments.Patterns = (),
    ignore: _arguments.Patterns = (),
) -> Diff:
    """Compare the kernels of two builds: their resources, then their instructions, free of address noise.

    Args:
        old: A path, several, or the bytes of a file, which may also be the output of `hsaco kernels --json`.
        new: The same.
        gpu: Compare only the code that runs on one of these.
        across: Compare the old code for the first GPU with the new code for the second.
        instructions: Fill in `Change.instructions`.
        loops: Fill in the hottest loops.
        kernel: Only those whose name, mangled or not, holds one of these texts or matches it as a glob.
        ignore: Leave out those that match in the same way.

    Raises:
        ReadError: A part is damaged, or there is nothing to compare.
        UnknownGpuError: `gpu` or `across` names none.
    """
    sides = _arguments.sources(old), _arguments.sources(new)
    selection = _arguments.selection(gpu, kernel, ignore)
    report, worse = json.loads(native.diff(*sides, selection, across, instructions, loops))
    changes = tuple(map(_change, report["changes"], worse))
    return Diff(changes, report["unchanged"], report["code_compared"], make_all(Renamed, report["renamed"]))
