"""Files, their code objects, kernels and instructions."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from _hsaco import native

from . import _arguments
from ._errors import ReadError, warn
from ._explain import Explanation, explanation
from ._resources import FIGURES, Resources, figures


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

    @property
    def mnemonic(self) -> str:
        """The first word of its text, such as `v_add_f32_e32`."""
        return self.text.partition(" ")[0]

    @property
    def operands(self) -> str:
        """The rest of its text, with the modifiers."""
        return self.text.partition(" ")[2]

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Instruction {self.address:#x}: {self.text}>"


class _Handle:
    """What a file and all that came from it share, so that closing the one closes all."""

    def __init__(self, code: native.Code) -> None:
        self.code: native.Code | None = code

    def get(self) -> native.Code:
        code = self.code
        if code is None:
            raise ValueError("the file is closed")
        return code


class Kernel(Resources):
    """A kernel in a code object: its `Resources`, and the way to its code. Kernels with equal figures are equal."""

    def __init__(self, handle: _Handle, number: int, arguments: dict[str, Any]) -> None:
        super().__init__(**arguments)
        self._handle = handle
        self._number = number

    @property
    def resources(self) -> Resources:
        """Its figures alone, which can be pickled and keep no file open."""
        return Resources(*(getattr(self, name) for name in FIGURES))

    def instructions(self) -> list[Instruction]:
        """Decode it, without the functions that it calls. Each call decodes anew."""
        return [Instruction(*fields) for fields in self._handle.get().instructions(self._number, self.name)]

    def explain(self) -> Explanation:
        """Find its blocks, loops, spills and live registers, as `hsaco explain` does. Each call does so anew."""
        return explanation(json.loads(self._handle.get().explain(self._number, self.name)))

    def disassemble(self, *, encoding: bool = False) -> str:
        """List it as `hsaco disasm` does. With `encoding`, each line ends with the instruction's words."""
        return self._handle.get().disassemble(self._number, self.name, encoding)


class CodeObject:
    """An AMD GPU ELF file, wherever it was found. It is read when it is used, which can raise `ReadError`.

    Attributes:
        target: A target ID such as `"gfx90a:xnack-"`; `None` if the file names no processor that hsaco knows.
        size: The length of `data`.
        file: The file on disk that it is in, or `"<bytes>"`.
        members: The way from there through zips and archives, outermost first. The file chose these names.
        bundle: The number of its bundle there.
        offset: Where it starts there; `None` if it is compressed.
    """

    def __init__(
        self, handle: _Handle, number: int, fields: tuple[str | None, int, str, list[str], int, int | None]
    ) -> None:
        self._handle = handle
        self._number = number
        self.target, self.size, self.file, members, self.bundle, self.offset = fields
        self.members = tuple(members)

    @property
    def data(self) -> bytes:
        """The whole ELF file, as `hsaco extract` writes it. Each use makes a copy."""
        return self._handle.get().data(self._number)

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """Its metadata note under the file's own keys, such as `"amdhsa.kernels"`; empty if it has none.

        The kernels of several notes are joined in one list, as the runtime joins them.
        """
        return self._handle.get().metadata(self._number)

    @cached_property
    def kernels(self) -> tuple[Kernel, ...]:
        """Those that the metadata lists, then any that have only a descriptor."""
        reports = json.loads(self._handle.get().kernels(self._number))
        return tuple(Kernel(self._handle, self._number, figures(report)) for report in reports)

    def disassemble(self, *, encoding: bool = False) -> str:
        """List all of its functions as `hsaco disasm` does. With `encoding`, each line ends with its words."""
        return self._handle.get().disassemble(self._number, None, encoding)

    def __repr__(self) -> str:
        place = self.file + "".join(f"({member})" for member in self.members)
        return f"<CodeObject {self.target}, {self.size} bytes, in bundle {self.bundle} of {place!r}>"


class File:
    """What `open` returns. It stays open until it is closed, or until it and all that came from it are gone.

    Attributes:
        name: The path as it was given, or `"<bytes>"`.
        objects: Its code objects, in the order of `hsaco ls`. Bitcode and SPIR-V are not among them.
        damage: An error for each part that could not be read, and whose objects are missing.
    """

    def __init__(self, name: str, handle: _Handle, objects: tuple[CodeObject, ...], damage: tuple[ReadError, ...]):
        self._handle = handle
        self.name = name
        self.objects = objects
        self.damage = damage

    @property
    def targets(self) -> tuple[str, ...]:
        """The targets of its objects, each once."""
        return tuple(dict.fromkeys(each.target for each in self.objects if each.target is not None))

    def close(self) -> None:
        """Let go of the file. After this, reading from it raises `ValueError`."""
        self._handle.code = None

    def __enter__(self) -> File:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        count = f"{len(self.objects)} code object{'' if len(self.objects) == 1 else 's'}"
        targets = f" for {', '.join(self.targets)}" if self.targets else ""
        return f"<File {self.name!r}: {count}{targets}{', damaged' if self.damage else ''}>"


def open(source: _arguments.Source) -> File:
    """Find the code objects in a code object, bundle, library, archive, wheel or folder. Kinds are told by content.

    A file without GPU code has no objects. Each damaged part gives a `HsacoWarning`, and the rest is still read.

    Args:
        source: A path, or the bytes of a file.

    Raises:
        ReadError: There is damage, and no sound code object.
    """
    given = bytes(source) if isinstance(source, _arguments.BYTES) else [_arguments.existing(source)]
    code, found, complaints = native.search(given)
    damage = tuple(ReadError(*complaint) for complaint in complaints)
    if damage and not found:
        raise damage[0]
    warn(damage)
    handle = _Handle(code)
    objects = tuple(CodeObject(handle, number, fields) for number, fields in enumerate(found))
    return File("<bytes>" if isinstance(given, bytes) else given[0], handle, objects, damage)
