from typing import Any, Literal, final

from typing_extensions import Self, TypeAlias

__all__ = [
    "VERSION",
    "Code",
    "Selection",
    "assemble",
    "check",
    "demangle",
    "diff",
    "kernels",
    "link",
    "lint",
    "prune",
    "replace",
    "report",
    "search",
]

_Source: TypeAlias = bytes | list[str]
_Object: TypeAlias = tuple[str | None, int, str, list[str], int, int | None, str, str, str]
_Operand: TypeAlias = tuple[str, str | None, int, int, bool, bool]
_Destination: TypeAlias = tuple[str | None, bool]
_Complaint: TypeAlias = tuple[str, str, int | None]
_Diagnostic: TypeAlias = tuple[Literal["error", "warning"], str, int, int, str, str | None, str]

VERSION: str

@final
class Selection:
    def __new__(cls, gpus: list[str], kernels: list[str], ignored: list[str]) -> Self: ...
    def wants_kernel(self, mangled: str) -> bool: ...

@final
class Code:
    def data(self, number: int) -> bytes: ...
    def metadata(self, number: int) -> dict[str, Any]: ...
    def kernels(self, number: int) -> str: ...
    def explain(self, number: int, kernel: str) -> str: ...
    def arguments(self, number: int) -> str: ...
    def descriptor(self, number: int, kernel: str) -> list[tuple[str, int]]: ...
    def source(self, number: int) -> tuple[bytes, list[str], str | None]: ...
    def instructions(self, number: int, kernel: str) -> list[tuple[int, bytes, str, int | None, list[_Operand]]]: ...
    def graph(self, number: int, kernel: str) -> bytes: ...
    def page(self, number: int, kernel: str) -> bytes: ...
    def disassemble(self, number: int, kernel: str | None, encoding: bool) -> str: ...

def search(source: _Source, selection: Selection) -> tuple[Code, list[_Object], list[_Complaint]]: ...
def assemble(
    source: tuple[str, bytes],
    gpu: str | None,
    definitions: list[tuple[str, int]],
    include_folders: list[str] | None,
    wave64: bool,
    code_object_version: int | None,
) -> tuple[bytes | None, list[_Diagnostic]]: ...
def link(
    inputs: list[tuple[str, bytes]], allow_undefined: bool, gc_sections: bool
) -> tuple[bytes | None, list[str], list[str]]: ...
def check(source: _Source, gpus: list[str] | None, rocm: str | None) -> str: ...
def diff(
    old: _Source, new: _Source, selection: Selection, across: tuple[str, str] | None, instructions: bool, loops: bool
) -> str: ...
def lint(
    source: _Source,
    selection: Selection,
    levels: tuple[bool, list[str], list[str]],
    definitions: list[tuple[str, int]],
    include_folders: list[str] | None,
    wave64: bool,
) -> str: ...
def kernels(source: _Source, selection: Selection, launch: tuple[int | None, int | None], loops: bool) -> bytes: ...
def report(source: _Source, selection: Selection, title: str) -> tuple[bytes, list[str]]: ...
def prune(file: str, keep: list[str], destination: _Destination, compress: bool, force: bool) -> str: ...
def replace(
    file: str,
    object: bytes | str,
    destination: _Destination,
    selection: Selection,
    place: tuple[int | None, str | None],
    force: bool,
) -> str: ...
def demangle(name: str) -> str: ...
