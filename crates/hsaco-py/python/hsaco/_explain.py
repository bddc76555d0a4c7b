"""Where a kernel's instructions and registers go."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Frame:
    """A line of source. In a tuple, each later one is the call through which the one before was inlined.

    Attributes:
        file: The path that the compiler recorded.
        line: From 1.
        function: The function that the line is in, if that was inlined.
    """

    file: str
    line: int
    function: str | None


@dataclass(frozen=True)
class Block:
    """Instructions that run one after another: only the first is jumped to, and only the last jumps.

    Attributes:
        address: Of its first instruction.
        instructions: How many it has.
        successors: The addresses of the blocks that can run next.
        loop_header: The header of the innermost loop that it is in.
        peak_vgprs: The most VGPRs that are live in it.
    """

    address: int
    instructions: int
    successors: tuple[int, ...]
    loop_header: int | None
    peak_vgprs: int


@dataclass(frozen=True)
class Loop:
    """A cycle of blocks. Its figures include the loops inside it, and count each instruction once.

    Attributes:
        header: The address at which it is entered.
        depth: 1 for an outermost loop.
        parent: The header of the loop around it.
        is_irreducible: Whether it can be entered at other blocks too.
        mix: How many instructions it has of each class, such as `"matrix"`, `"global"` and `"wait"`.
        spills: How many of its instructions spill.
        reloads: How many reload.
        peak_vgprs: The most VGPRs that are live in it.
        peak_agprs: The same for AGPRs.
        peak_sgprs: The same for SGPRs.
        source: That of its branch back. Empty without debug information.
    """

    header: int
    depth: int
    parent: int | None
    is_irreducible: bool
    mix: dict[str, int]
    spills: int
    reloads: int
    peak_vgprs: int
    peak_agprs: int
    peak_sgprs: int
    source: tuple[Frame, ...]


@dataclass(frozen=True)
class Spill:
    """An instruction that puts a value aside for lack of registers, or fetches it back.

    Attributes:
        address: Where it is.
        loop_header: The header of the innermost loop that it is in.
        is_reload: Whether it fetches.
        storage: Where the value is kept: in `"scratch"`, in an `"agpr"`, or for an SGPR in a `"lane"` of a VGPR.
        source: Its line, or the nearest in its block. Empty without debug information.
    """

    address: int
    loop_header: int | None
    is_reload: bool
    storage: str
    source: tuple[Frame, ...]


@dataclass(frozen=True)
class Operation:
    """An instruction and what it does to the registers, or a word that is no instruction.

    Attributes:
        address: Where it is loaded.
        text: As LLVM prints it.
        reads: The registers that it reads, named or not, such as `"v[4:7]"` and `"exec"`.
        writes: Those that it writes, in whole or in part.
        live_vgprs: How many VGPRs are live before it, or else after it with its results, whichever is more.
        live_agprs: The same for AGPRs.
        live_sgprs: The same for SGPRs.
        source: Its line. Empty if it has none.
    """

    address: int
    text: str
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    live_vgprs: int
    live_agprs: int
    live_sgprs: int
    source: tuple[Frame, ...]


@dataclass(frozen=True)
class LiveRange:
    """Instructions in a row, before each of which a register is live.

    Attributes:
        register: Such as `"v4"`.
        first: The address of the first.
        last: The address of the last.
    """

    register: str
    first: int
    last: int


@dataclass(frozen=True, repr=False)
class Explanation:
    """What `Kernel.explain` returns.

    Attributes:
        mix: How many instructions the kernel has of each class.
        blocks: In the order of the code, so the entry is first.
        loops: Each is followed by those inside it.
        spills: Every spill and reload, in the order of the code.
        instructions: Without the padding after them.
        live_ranges: By register, and then in the order of the code.
        peak_vgprs: The most VGPRs that are live at once, without AGPRs.
        peak_agprs: The same for AGPRs.
        peak_sgprs: The same for the numbered SGPRs.
        caveats: What the code does not show, and so the figures lack.
    """

    mix: dict[str, int]
    blocks: tuple[Block, ...]
    loops: tuple[Loop, ...]
    spills: tuple[Spill, ...]
    instructions: tuple[Operation, ...]
    live_ranges: tuple[LiveRange, ...]
    peak_vgprs: int
    peak_agprs: int
    peak_sgprs: int
    caveats: tuple[str, ...]

    def live_at(self, address: int) -> tuple[str, ...]:
        """The registers that are live before the instruction at this address."""
        return tuple(each.register for each in self.live_ranges if each.first <= address <= each.last)

    def __repr__(self) -> str:
        sizes = f"instructions={len(self.instructions)} blocks={len(self.blocks)} loops={len(self.loops)}"
        return f"<Explanation {sizes} peak_vgprs={self.peak_vgprs}>"


def _make(kind: Any, report: dict[str, Any], **given: object) -> Any:
    """A dataclass from those fields of its JSON that it has, with tuples for lists."""
    values = {field.name: report[field.name] for field in fields(kind) if field.name not in given}
    return kind(**{name: tuple(it) if isinstance(it, list) else it for name, it in values.items()}, **given)


def _frames(reports: list[dict[str, Any]]) -> tuple[Frame, ...]:
    return tuple(_make(Frame, report) for report in reports)


def explanation(report: dict[str, Any]) -> Explanation:
    """From a kernel's JSON."""
    sources = dict(enumerate(map(_frames, report["sources"])))
    instructions = (_make(Operation, it, source=sources.get(it["source_index"], ())) for it in report["instructions"])
    made: Explanation = _make(
        Explanation,
        report,
        blocks=tuple(_make(Block, it) for it in report["blocks"]),
        loops=tuple(_make(Loop, it, source=_frames(it["source"])) for it in report["loops"]),
        spills=tuple(_make(Spill, it, source=_frames(it["source"])) for it in report["spills"]),
        instructions=tuple(instructions),
        live_ranges=tuple(_make(LiveRange, it) for it in report["live_ranges"]),
    )
    return made
