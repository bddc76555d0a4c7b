"""A kernel's arguments and instructions."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Argument:
    """One argument of a kernel, as its metadata states it.

    Attributes:
        offset: In bytes from the first.
        size: In bytes.
        kind: Such as `"by_value"` or `"global_buffer"`.
        name: Compilers record it only if they are asked to.
        type_name: And this too.
        is_hidden: Whether the runtime passes it, and not the caller.
    """

    offset: int
    size: int
    kind: str
    name: str | None
    type_name: str | None
    is_hidden: bool


@dataclass(frozen=True)
class Operand:
    """A register or a number that an instruction names, without a `-` or `|…|` around it.

    Attributes:
        kind: `"vgpr"`, `"agpr"`, `"sgpr"`, `"ttmp"` or `"special"` for a register. A number is an `"inline"` constant,
            a `"literal"` after the instruction, or an `"immediate"` in one of its fields.
        register: Its name, such as `"v[4:7]"` or `"vcc"`; `None` for a number.
        value: The number of the first register, or the bits of a number.
        count: How many registers of 32 bits; 0 for a number.
        is_read: Whether the instruction reads it.
        is_written: Whether it writes it, in whole or in part.
    """

    kind: str
    register: str | None
    value: int
    count: int
    is_read: bool
    is_written: bool


@dataclass(frozen=True, repr=False)
class Instruction:
    """One instruction, or a word that is none. `str` gives its text.

    Attributes:
        address: Where it is loaded. Before linking, this counts from the start of its section.
        data: Its encoding.
        text: As LLVM prints it. A word that is no instruction is `.long` and its value.
        branch_target: The address to which it branches.
    """

    address: int
    data: bytes
    text: str
    branch_target: int | None
    _operands: list[Any] = field(default_factory=list, compare=False)

    _COLUMNS = ("mnemonic", "operand_values")

    @property
    def mnemonic(self) -> str:
        """The first word of its text, such as `v_add_f32_e32`."""
        return self.text.partition(" ")[0]

    @property
    def operands(self) -> str:
        """The rest of its text, with the modifiers."""
        return self.text.partition(" ")[2]

    @property
    def operand_values(self) -> tuple[Operand, ...]:
        """Its registers and numbers in the order of the text, without modifiers and without those that are `off`."""
        return tuple(Operand(*fields) for fields in self._operands)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Instruction {self.address:#x}: {self.text}>"
