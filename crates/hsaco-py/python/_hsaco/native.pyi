from typing import Any, Literal, final

from typing_extensions import TypeAlias

__all__ = ["VERSION", "Code", "assemble", "check", "demangle", "diff", "link", "lint", "prune", "run", "search"]

_Source: TypeAlias = bytes | list[str]
_Object: TypeAlias = tuple[str | None, int, str, list[str], int, int | None]
_Complaint: TypeAlias = tuple[str, str, int | None]
_Diagnostic: TypeAlias = tuple[Literal["error", "warning"], str, int, int, str, str | None, str]

VERSION: str

@final
class Code:
    def data(self, number: int) -> bytes: ...
    def metadata(self, number: int) -> dict[str, Any]: ...
    def kernels(self, number: int) -> str: ...
    def instructions(self, number: int, kernel: str) -> list[tuple[int, bytes, str, int | None]]: ...
    def disassemble(self, number: int, kernel: str | None, encoding: bool) -> str: ...

def search(source: _Source) -> tuple[Code, list[_Object], list[_Complaint]]: ...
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
def diff(old: _Source, new: _Source, gpus: list[str], across: tuple[str, str] | None, instructions: bool) -> str: ...
def lint(
    source: _Source,
    gpus: list[str],
    levels: tuple[bool, list[str], list[str]],
    definitions: list[tuple[str, int]],
    include_folders: list[str] | None,
    wave64: bool,
) -> str: ...
def prune(
    file: str, keep: list[str], output: str | None, in_place: bool, compress: bool, force: bool
) -> tuple[int, int, list[str]]: ...
def demangle(name: str) -> str: ...
def run(words: list[str]) -> int: ...
