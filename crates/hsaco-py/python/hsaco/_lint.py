"""Missing waits, hazards, unset registers, and what keeps a kernel from launching."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from _hsaco import native

from . import _arguments
from ._errors import ReadError
from ._values import make, make_all


@dataclass(frozen=True)
class Finding:
    """One broken rule. `str` draws it as the command does. A field that does not apply is `None`.

    Attributes:
        kind: What the rule is about.
        rule: Its name, as `allow` and `deny` take it.
        severity: How much it matters here.
        file: The file on disk.
        members: The way from there through zips and archives, outermost first.
        target: The target ID of the code.
        kernel: The mangled name of the kernel or other function.
        address: That of the instruction at fault.
        cause_address: That of the earlier instruction.
        line: The line of the instruction at fault, in source.
        cause_line: That of the earlier one.
        source_file: The file that has `line`, which may be an included one.
        instruction: The instruction at fault, disassembled.
        cause_instruction: The earlier one.
        register: The register that it is about.
        message: What is wrong, in one line.
        help: The fix.
        note: More to know, such as why it is less severe than its rule.
    """

    kind: Literal["wait", "hazard", "unset", "flow", "launch"]
    rule: str
    severity: Literal["error", "warning", "note"]
    file: str
    members: tuple[str, ...]
    target: str | None
    kernel: str | None
    address: int | None
    cause_address: int | None
    line: int | None
    cause_line: int | None
    source_file: str | None
    instruction: str | None
    cause_instruction: str | None
    register: str | None
    message: str
    help: str | None
    note: str | None
    _text: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True)
class Unchecked:
    """Code that was not checked, or not in full.

    Attributes:
        file: The file on disk.
        members: The way from there through zips and archives, outermost first.
        target: The target ID of the code.
        kernel: The mangled name of the kernel or other function, unless it is a whole entry of a bundle.
        reason: Why.
    """

    file: str
    members: tuple[str, ...]
    target: str | None
    kernel: str | None
    reason: str


@dataclass(frozen=True)
class Lint:
    """The answer of `lint`. It is true if it passes.

    Attributes:
        passes: Whether something was checked, and there is no error.
        findings: In the order of the files, and of the code in each.
        unchecked: What may have faults that `findings` lacks.
        checked: How many kernels and other functions were checked in full.
    """

    passes: bool
    findings: tuple[Finding, ...]
    unchecked: tuple[Unchecked, ...]
    checked: int

    def __bool__(self) -> bool:
        return self.passes


def _names(given: str | Iterable[str]) -> list[str]:
    return given.split(",") if isinstance(given, str) else list(given)


def lint(
    source: _arguments.Sources,
    gpu: _arguments.Gpus | None = None,
    *,
    kernel: _arguments.Patterns = (),
    pedantic: bool = False,
    allow: str | Iterable[str] = (),
    deny: str | Iterable[str] = (),
    defines: Mapping[str, int] | None = None,
    include_dirs: Iterable[_arguments.Path] | None = None,
    wave64: bool = False,
) -> Lint:
    """Check code objects in any container, or assembly source.

    Args:
        source: A path, several, or the bytes of a file. To check source text, pass `text.encode()`.
        gpu: Only code that runs on these. A source without `.amdgcn_target` is checked for each.
        kernel: Only those whose name, mangled or not, holds one of these texts or matches it as a glob.
        pedantic: Report notes too.
        allow: Rules to silence.
        deny: Rules whose findings are all errors.
        defines: Symbols to set in sources.
        include_dirs: Where `.include` and `.incbin` look, after the current folder. With `None`, they read nothing.
        wave64: Assemble sources for waves of 64 lanes on gfx10 and later, whose default is 32.

    Raises:
        ReadError: A part is damaged, a source does not assemble, or there is no code.
        UnknownGpuError: `gpu` names none.
        ValueError: `allow` or `deny` names no rule.
    """
    answer = native.lint(
        _arguments.sources(source),
        _arguments.selection(gpu, kernel),
        (pedantic, _names(allow), _names(deny)),
        _arguments.symbols(defines),
        _arguments.folders(include_dirs),
        wave64,
    )
    report, texts, passes = json.loads(answer)
    if not any(report.values()) or report["damage"]:
        raise ReadError("\n".join(report["damage"]) or "there is no AMD GPU code to check")
    findings = tuple(make(Finding, each, _text=text) for each, text in zip(report["findings"], texts))
    return Lint(passes, findings, make_all(Unchecked, report["unchecked"]), report["checked"])
