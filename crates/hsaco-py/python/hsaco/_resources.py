"""What a kernel uses."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

from _hsaco import native


@dataclass(frozen=True)
class Limit:
    """One thing that holds a kernel's occupancy down.

    Attributes:
        resource: `"vgprs"`, `"sgprs"`, `"lds"`, `"workgroup"` or `"reserved"`. A later release may add others.
        excess: How many registers or bytes fewer would gain a wave.
    """

    resource: str
    excess: int | None


@dataclass(frozen=True, repr=False)
class Resources:
    """A kernel's name and figures, as `hsaco kernels --json` has them. One that the code does not tell is `None`.

    Attributes:
        name: Mangled.
        vgprs: For each work-item. Where there are AGPRs, this is what the two kinds take together.
        agprs: Accumulation registers, for each work-item.
        sgprs: For each wave, with those reserved for `vcc`, flat scratch and `xnack`.
        vgpr_spills: How many VGPRs the compiler spilled.
        sgpr_spills: How many SGPRs the compiler spilled.
        scratch_bytes: For each work-item.
        dynamic_stack: Whether it may need more scratch than that, as with recursion or indirect calls.
        lds_bytes: For each work-group, without what a launch adds.
        code_bytes: Its own instructions, without the functions that it calls.
        wave_size: 32 or 64.
        max_workgroup_size: The most work-items in a work-group.
        occupancy: The waves per SIMD that the hardware can hold.
        max_occupancy: The most that the processor allows.
        limits: What keeps the occupancy below that. To gain a wave, all of them must give way.
        has_metadata: If not, the figures are the descriptor's, which counts registers in whole blocks.
        dynamic_lds_bytes: What a launch adds to `lds_bytes`, if Triton has recorded that beside the file.
        workgroup_size: The work-items in a work-group, if the kernel requires a size or its launch is known.
        matrix_instructions: How many it has, after `kernels` with `loops=True`.
        loop_spills: How many spills and reloads it has inside loops, after the same.
    """

    name: str
    vgprs: int
    agprs: int | None
    sgprs: int | None
    vgpr_spills: int | None
    sgpr_spills: int | None
    scratch_bytes: int
    dynamic_stack: bool
    lds_bytes: int
    code_bytes: int
    wave_size: int
    max_workgroup_size: int | None
    occupancy: int | None
    max_occupancy: int | None
    limits: tuple[Limit, ...]
    has_metadata: bool
    dynamic_lds_bytes: int | None
    workgroup_size: int | None
    matrix_instructions: int | None
    loop_spills: int | None

    _COLUMNS = ("demangled",)

    @property
    def demangled(self) -> str:
        """Its name as it was written in C++."""
        return native.demangle(self.name)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} {self.demangled!r}: {self.vgprs} VGPRs, {self.sgprs} SGPRs, "
            f"LDS {self.lds_bytes} B, scratch {self.scratch_bytes} B, occupancy {self.occupancy}>"
        )


FIGURES = tuple(field.name for field in fields(Resources))


def figures(report: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `Resources`, from a kernel's JSON."""
    arguments = {name: report[name] for name in FIGURES}
    arguments["limits"] = tuple(Limit(limit["resource"], limit["excess"]) for limit in report["limits"])
    return arguments
