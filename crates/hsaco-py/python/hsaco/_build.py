"""The assembler and the linker."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from _hsaco import native

from . import _arguments
from ._errors import AssemblyError, Diagnostic, LinkError, warn


def _read(source: _arguments.Source, name: str) -> tuple[str, bytes]:
    """A file's name and contents. Bytes go by `name`."""
    if isinstance(source, _arguments.BYTES):
        return name, bytes(source)
    with open(os.fspath(source), "rb") as file:
        return os.fsencode(source).decode(errors="replace"), file.read()


def assemble(
    source: _arguments.Source,
    gpu: str | None = None,
    *,
    name: str | None = None,
    defines: Mapping[str, int] | None = None,
    include_dirs: Iterable[_arguments.Path] | None = None,
    wave64: bool = False,
    code_object_version: int | None = None,
) -> bytes:
    """Assemble one source to an object file, which `link` makes loadable. Each warning is a `HsacoWarning`.

    Args:
        source: The text as `str` or bytes, or a `pathlib.Path` to read.
        gpu: Such as `"gfx90a:xnack-"` or `"MI300X"`. Without one, the source must have `.amdgcn_target`.
        name: What diagnostics call the source. The default is its path, or `"<source>"`.
        defines: Symbols to set.
        include_dirs: Where `.include` and `.incbin` look, after the current folder. With `None`, they read nothing.
        wave64: Assemble for waves of 64 lanes on gfx10 and later, whose default is 32.
        code_object_version: 4, 5 or 6, which is the default. The source's own directive overrides it.

    Raises:
        AssemblyError: The source has errors.
        UnknownGpuError: `gpu` names none.
    """
    own_name, text = _read(source.encode() if isinstance(source, str) else source, "<source>")
    folders, symbols = _arguments.folders(include_dirs), _arguments.symbols(defines)
    product, messages = native.assemble((name or own_name, text), gpu, symbols, folders, wave64, code_object_version)
    diagnostics = tuple(Diagnostic(*fields) for fields in messages)
    if product is None:
        raise AssemblyError("\n".join(map(str, diagnostics)), diagnostics)
    warn(diagnostics)
    return product


def link(
    objects: _arguments.Source | Iterable[_arguments.Source],
    *,
    allow_undefined: bool = False,
    gc_sections: bool = False,
) -> bytes:
    """Link object files and archives to a code object that the runtime can load. Each warning is a `HsacoWarning`.

    Args:
        objects: One or several, each as bytes or a path. Messages call bytes `<object 0>`, `<object 1>` and so on.
        allow_undefined: Leave the symbols that no input defines for the loader to find.
        gc_sections: Leave out the sections that no exported symbol needs.

    Raises:
        LinkError: They do not link.
    """
    each = [objects] if isinstance(objects, (str, os.PathLike, bytes, bytearray, memoryview)) else objects
    inputs = [_read(source, f"<object {number}>") for number, source in enumerate(each)]
    product, errors, warnings = native.link(inputs, allow_undefined, gc_sections)
    warn(warnings)
    if product is None:
        raise LinkError("\n".join(errors), tuple(errors))
    return product
