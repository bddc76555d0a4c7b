"""Files, their code objects, kernels and instructions."""

from __future__ import annotations

import json
from functools import cached_property
from typing import Any, Optional

from _hsaco import native

from . import _arguments
from ._code import Argument, Instruction
from ._errors import ReadError, warn
from ._explain import Explanation, explanation
from ._kernels import ListedKernel
from ._resources import FIGURES, Resources, figures
from ._values import make_all

_Fields = tuple[Optional[str], int, str, list[str], int, Optional[int], str, str, str]


class _Handle:
    """What a file and all that came from it share, so that closing the one closes all."""

    def __init__(self, code: native.Code) -> None:
        self.code: native.Code | None = code
        self._arguments: tuple[int, dict[str, Any]] = -1, {}

    def arguments(self, number: int) -> dict[str, Any]:
        """Those of an object's kernels. A loop over them reads its metadata once."""
        code, recent = self.get(), self._arguments
        if recent[0] != number:
            recent = self._arguments = number, json.loads(code.arguments(number))
        return recent[1]

    def get(self) -> native.Code:
        code = self.code
        if code is None:
            raise ValueError("the file is closed")
        return code


class Kernel(Resources):
    """A kernel in a code object: its `Resources`, and the way to its code. Kernels with equal figures are equal."""

    def __init__(self, handle: _Handle, number: int, arguments: dict[str, Any], place: dict[str, Any]) -> None:
        super().__init__(**arguments)
        self._handle = handle
        self._number = number
        self._place = place

    @property
    def resources(self) -> Resources:
        """Its figures alone, which can be pickled and keep no file open."""
        return Resources(*(getattr(self, name) for name in FIGURES))

    @property
    def arguments(self) -> tuple[Argument, ...]:
        """As its metadata lists them, with the hidden ones."""
        return make_all(Argument, self._handle.arguments(self._number).get(self.name, ()))

    @property
    def descriptor(self) -> dict[str, int]:
        """What the hardware is told of it, by the names of the directives without `.amdhsa_`.

        Before code object version 3, these are the fields of its header. It is empty if it has neither.
        """
        return dict(self._handle.get().descriptor(self._number, self.name))

    def instructions(self) -> list[Instruction]:
        """Decode it, without the functions that it calls. Each call decodes anew."""
        return [Instruction(*fields) for fields in self._handle.get().instructions(self._number, self.name)]

    def explain(self) -> Explanation:
        """Find its blocks, loops, spills and live registers, as `hsaco explain` does. Each call does so anew."""
        report = json.loads(self._handle.get().explain(self._number, self.name))
        return explanation(report, ListedKernel(**figures(report), **self._place))

    def graph(self) -> str:
        """Its control-flow graph for Graphviz, as `hsaco explain --dot` prints it."""
        return self._handle.get().graph(self._number, self.name).decode()

    def page(self) -> str:
        """The HTML page that `hsaco explain -o` writes. Save it as UTF-8."""
        return self._handle.get().page(self._number, self.name).decode()

    def disassemble(self, *, encoding: bool = False) -> str:
        """List it as `hsaco disasm` does. With `encoding`, each line ends with the instruction's words."""
        return self._handle.get().disassemble(self._number, self.name, encoding)


class Entry:
    """One target's code in a file. Unless it is a `CodeObject`, it has yet to be compiled.

    Attributes:
        kind: `"code-object"`, `"bitcode"` or `"spirv"`.
        target: A target ID such as `"gfx90a:xnack-"`; `None` if the file names no processor that hsaco knows.
        size: The length of `data`.
        file: The file on disk that it is in, or `"<bytes>"`.
        members: The way from there through zips and archives, outermost first. The file chose these names.
        bundle: The number of its bundle there.
        offset: Where it starts there; `None` if it is compressed.
        id: Its name in the bundle.
        container: The kind of that bundle, such as `"bundle"`, `"zstd-bundle"` or `"none"`.
    """

    _COLUMNS = ("file", "members", "bundle", "container", "id", "kind", "target", "offset", "size")

    def __init__(self, handle: _Handle, number: int, fields: _Fields) -> None:
        self._handle = handle
        self._number = number
        self.target, self.size, self.file, members, self.bundle, self.offset, self.id, self.container, self.kind = (
            fields
        )
        self.members = tuple(members)

    @property
    def data(self) -> bytes:
        """Its bytes: of a code object, the ELF file that `hsaco extract` writes. Each use makes a copy."""
        return self._handle.get().data(self._number)

    def __repr__(self) -> str:
        place = self.file + "".join(f"({member})" for member in self.members)
        return f"<{type(self).__name__} {self.target}, {self.size} bytes, in bundle {self.bundle} of {place!r}>"


class CodeObject(Entry):
    """An `Entry` that is an AMD GPU ELF file. It is read when it is used, which can raise `ReadError`."""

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
        place = {"file": self.file, "members": self.members, "bundle": self.bundle, "target": self.target}
        return tuple(Kernel(self._handle, self._number, figures(report), place) for report in reports)

    def disassemble(self, *, encoding: bool = False) -> str:
        """List all of its functions as `hsaco disasm` does. With `encoding`, each line ends with its words."""
        return self._handle.get().disassemble(self._number, None, encoding)

    def source(self) -> str:
        """Complete source, which `assemble` and `link` turn back into it, as `hsaco disasm --source` prints it.

        Raises:
            ReadError: No source gives this code object back.
        """
        text, warnings, mismatch = self._handle.get().source(self._number)
        if mismatch is not None:
            raise ReadError(f"{self.file}: its source would not give the code object back: {mismatch}", self.file)
        warn(warnings)
        return text.decode()


class File:
    """What `open` returns. It stays open until it is closed, or until it and all that came from it are gone.

    Attributes:
        name: The path as it was given, or `"<bytes>"`.
        objects: Its code objects, in the order of `hsaco ls`. Bitcode and SPIR-V are not among them.
        other: Its bitcode and SPIR-V.
        damage: An error for each part that could not be read, and whose objects are missing.
    """

    def __init__(self, name: str, handle: _Handle, entries: list[Entry], damage: tuple[ReadError, ...]):
        self._handle = handle
        self.name = name
        self.objects = tuple(each for each in entries if isinstance(each, CodeObject))
        self.other = tuple(each for each in entries if not isinstance(each, CodeObject))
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


def open(source: _arguments.Source, gpu: _arguments.Gpus | None = None, *, kernel: _arguments.Patterns = ()) -> File:
    """Find the code objects in a code object, bundle, library, archive, wheel or folder. Kinds are told by content.

    A file without GPU code has no objects. Each damaged part gives a `HsacoWarning`, and the rest is still read.

    Args:
        source: A path, or the bytes of a file.
        gpu: Only the code that runs on one of these.
        kernel: Only the code objects with a kernel whose name holds one of these texts, or matches it as a glob.

    Raises:
        ReadError: There is damage, and no sound code object.
    """
    given = bytes(source) if isinstance(source, _arguments.BYTES) else [_arguments.existing(source)]
    code, found, complaints = native.search(given, _arguments.selection(gpu, kernel))
    damage = tuple(ReadError(*complaint) for complaint in complaints)
    handle = _Handle(code)
    entries = [
        (CodeObject if it[-1] == "code-object" else Entry)(handle, number, it) for number, it in enumerate(found)
    ]
    if damage and not any(isinstance(each, CodeObject) for each in entries):
        raise damage[0]
    warn(damage)
    return File("<bytes>" if isinstance(given, bytes) else given[0], handle, entries, damage)


def explain(
    source: _arguments.Source, gpu: _arguments.Gpus | None = None, *, kernel: _arguments.Patterns = ()
) -> tuple[Explanation, ...]:
    """Give `Kernel.explain` of each kernel that matches. The arguments and the errors are those of `open`."""
    patterns = [kernel] if isinstance(kernel, str) else list(kernel)
    selection = _arguments.selection(None, patterns)
    with open(source, gpu, kernel=patterns) as file:
        return tuple(it.explain() for code in file.objects for it in code.kernels if selection.wants_kernel(it.name))
