"""Look inside, disassemble, assemble, link and shrink AMD GPU code, without LLVM or ROCm.

`open` finds the code objects in any file. `assemble` and `link` build one. `check`, `diff`, `lint` and `prune` do
what the commands of those names do. All of them release the GIL while they work, and any number of threads may call
them.
"""

from _hsaco import native as _native

from ._build import assemble, link
from ._check import Check, Gap, Verdict, check
from ._diff import Change, Diff, Difference, diff
from ._errors import (
    AssemblyError,
    Diagnostic,
    Error,
    HsacoWarning,
    LinkError,
    PruneError,
    ReadError,
    UnknownGpuError,
)
from ._explain import Block, Explanation, Frame, LiveRange, Loop, Operation, Spill
from ._file import CodeObject, File, Instruction, Kernel, open
from ._lint import Finding, Lint, Unchecked, lint
from ._prune import Pruned, prune
from ._resources import Limit, Resources

__version__: str = _native.VERSION

__all__ = [
    "AssemblyError",
    "Block",
    "Change",
    "Check",
    "CodeObject",
    "Diagnostic",
    "Diff",
    "Difference",
    "Error",
    "Explanation",
    "File",
    "Finding",
    "Frame",
    "Gap",
    "HsacoWarning",
    "Instruction",
    "Kernel",
    "Limit",
    "LinkError",
    "Lint",
    "LiveRange",
    "Loop",
    "Operation",
    "PruneError",
    "Pruned",
    "ReadError",
    "Resources",
    "Spill",
    "Unchecked",
    "UnknownGpuError",
    "Verdict",
    "assemble",
    "check",
    "diff",
    "link",
    "lint",
    "open",
    "prune",
]

# Tracebacks and pickles name the package, and not the private modules, which may move.
for _name in __all__:
    globals()[_name].__module__ = __name__
