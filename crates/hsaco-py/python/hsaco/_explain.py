"""Where a kernel's instructions and registers go."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ._code import Argument
from ._kernels import ListedKernel
from ._values import make, make_all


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
class Place:
    """An instruction, by where it is.

    Attributes:
        address: Where it is loaded.
        loop_header: The header of the innermost loop that it is in.
        source: Its line. Empty without debug information.
    """

    address: int
    loop_header: int | None
    source: tuple[Frame, ...]


@dataclass(frozen=True)
class LiveValue:
    """Registers that are live at a peak.

    Attributes:
        registers: Such as `"v[4:7]"`.
        length: For how many instructions in a row the first is live.
        written: The last write before that life starts, in the order of the code.
        next_read: The read that is the fewest blocks away from the peak.
    """

    registers: str
    length: int
    written: Place | None
    next_read: Place | None


@dataclass(frozen=True)
class Peak(Place):
    """The `Place` at which the most registers of a file are live.

    Attributes:
        registers: `"vgprs"`, `"agprs"` or `"sgprs"`, or `"vgprs+agprs"` where those share a file.
        count: How many.
        values: What is live there, with the longest lives first.
    """

    registers: str
    count: int
    values: tuple[LiveValue, ...]


@dataclass(frozen=True)
class EarlyWait(Place):
    """The `Place` of a wait that comes so soon after its load that little hides the latency.

    Attributes:
        load_address: The address of the load.
        class_: The load's class, such as `"global"`.
    """

    load_address: int
    class_: str


@dataclass(frozen=True)
class OccupancyStep:
    """The most VGPRs with which a SIMD holds so many waves.

    Attributes:
        waves: For each SIMD.
        vgprs: As `Resources.vgprs` counts them.
    """

    waves: int
    vgprs: int


@dataclass(frozen=True)
class Accesses:
    """A loop's memory instructions of one kind and width.

    Attributes:
        class_: `"global"`, `"lds"`, `"scratch"` or `"scalar"`.
        operation: `"load"`, `"store"` or `"atomic"`.
        bytes: For each lane, or each of two addresses. `None` where a descriptor decides.
        count: How many instructions there are.
    """

    class_: str
    operation: str
    bytes: int | None
    count: int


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
        accesses: Its memory instructions, by kind and width.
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
    accesses: tuple[Accesses, ...]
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
        class_: A key of `Explanation.mix`; `None` if it is no instruction.
        branch_target: The address to which it branches.
        reads: The registers that it reads, named or not, such as `"v[4:7]"` and `"exec"`.
        writes: Those that it writes, in whole or in part.
        live_vgprs: How many VGPRs are live before it, or else after it with its results, whichever is more.
        live_agprs: The same for AGPRs.
        live_sgprs: The same for SGPRs.
        source: Its line. Empty if it has none.
    """

    address: int
    text: str
    class_: str | None
    branch_target: int | None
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
    """What `explain` says of one kernel.

    Attributes:
        kernel: Its figures and its place.
        arguments: Those that the metadata lists.
        mix: How many instructions the kernel has of each class.
        blocks: In the order of the code, so the entry is first.
        loops: Each is followed by those inside it.
        spills: Every spill and reload, in the order of the code.
        instructions: Without the padding after them.
        live_ranges: By register, and then in the order of the code.
        peak_vgprs: The most VGPRs that are live at once, without AGPRs.
        peak_agprs: The same for AGPRs.
        peak_sgprs: The same for the numbered SGPRs.
        peaks: Where those are reached, for each file that is used.
        occupancy_steps: From the most waves down.
        early_waits: In the order of the code.
        caveats: What the code does not show, and so the figures lack.
    """

    kernel: ListedKernel
    arguments: tuple[Argument, ...]
    mix: dict[str, int]
    blocks: tuple[Block, ...]
    loops: tuple[Loop, ...]
    spills: tuple[Spill, ...]
    instructions: tuple[Operation, ...]
    live_ranges: tuple[LiveRange, ...]
    peak_vgprs: int
    peak_agprs: int
    peak_sgprs: int
    peaks: tuple[Peak, ...]
    occupancy_steps: tuple[OccupancyStep, ...]
    early_waits: tuple[EarlyWait, ...]
    caveats: tuple[str, ...]

    def live_at(self, address: int) -> tuple[str, ...]:
        """The registers that are live before the instruction at this address."""
        return tuple(each.register for each in self.live_ranges if each.first <= address <= each.last)

    def __repr__(self) -> str:
        sizes = f"instructions={len(self.instructions)} blocks={len(self.blocks)} loops={len(self.loops)}"
        return f"<Explanation {sizes} peak_vgprs={self.peak_vgprs}>"


def _source(report: dict[str, Any]) -> tuple[Frame, ...]:
    return make_all(Frame, report["source"])


def _place(report: dict[str, Any] | None) -> Place | None:
    return None if report is None else make(Place, report, source=_source(report))


def _value(report: dict[str, Any]) -> LiveValue:
    return make(LiveValue, report, written=_place(report["written"]), next_read=_place(report["next_read"]))


def _peak(report: dict[str, Any]) -> Peak:
    return make(Peak, report, source=_source(report), values=tuple(map(_value, report["values"])))


def _loop(report: dict[str, Any]) -> Loop:
    return make(Loop, report, source=_source(report), accesses=make_all(Accesses, report["accesses"]))


def explanation(report: dict[str, Any], kernel: ListedKernel) -> Explanation:
    """From a kernel's JSON."""
    sources = {index: make_all(Frame, frames) for index, frames in enumerate(report["sources"])}
    instructions = (make(Operation, it, source=sources.get(it["source_index"], ())) for it in report["instructions"])
    return make(
        Explanation,
        report,
        kernel=kernel,
        arguments=make_all(Argument, report["arguments"]),
        blocks=make_all(Block, report["blocks"]),
        loops=tuple(map(_loop, report["loops"])),
        spills=tuple(make(Spill, it, source=_source(it)) for it in report["spills"]),
        instructions=tuple(instructions),
        live_ranges=make_all(LiveRange, report["live_ranges"]),
        peaks=tuple(map(_peak, report["peaks"])),
        occupancy_steps=make_all(OccupancyStep, report["occupancy_steps"]),
        early_waits=tuple(make(EarlyWait, it, source=_source(it)) for it in report["early_waits"]),
    )
