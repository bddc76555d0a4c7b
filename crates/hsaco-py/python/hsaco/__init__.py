"""Look inside, disassemble, assemble, link and shrink AMD GPU code, without LLVM or ROCm.

`open` finds the code objects in any file. `assemble` and `link` build one. `kernels`, `explain`, `check`, `diff`,
`lint`, `prune`, `replace` and `report` do what the commands of those names do, and `table` makes columns of their
results. All of them release the GIL while they work, and any number of threads may call them.
"""

from _hsaco import native as _native

from ._build import assemble, link
from ._check import Check, Gap, Override, Verdict, check
from ._code import Argument, Instruction, Operand
from ._diff import Change, Diff, Difference, Renamed, diff
from ._errors import (
    AssemblyError,
    Diagnostic,
    Error,
    HsacoWarning,
    LinkError,
    PruneError,
    ReadError,
    ReplaceError,
    UnknownGpuError,
)
from ._explain import (
    Accesses,
    Block,
    EarlyWait,
    Explanation,
    Frame,
    LiveRange,
    LiveValue,
    Loop,
    OccupancyStep,
    Operation,
    Peak,
    Place,
    Spill,
)
from ._file import CodeObject, Entry, File, Kernel, explain, open
from ._kernels import ListedKernel, kernels, report
from ._lint import Finding, Lint, Unchecked, lint
from ._prune import Pruned, PrunedFile, PrunedTarget, RemovedFile, prune
from ._replace import Replaced, replace
from ._resources import Limit, Resources
from ._values import table

__version__: str = _native.VERSION

__all__ = [
    "Accesses",
    "Argument",
    "AssemblyError",
    "Block",
    "Change",
    "Check",
    "CodeObject",
    "Diagnostic",
    "Diff",
    "Difference",
    "EarlyWait",
    "Entry",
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
    "ListedKernel",
    "LiveRange",
    "LiveValue",
    "Loop",
    "OccupancyStep",
    "Operand",
    "Operation",
    "Override",
    "Peak",
    "Place",
    "PruneError",
    "Pruned",
    "PrunedFile",
    "PrunedTarget",
    "ReadError",
    "RemovedFile",
    "Renamed",
    "ReplaceError",
    "Replaced",
    "Resources",
    "Spill",
    "Unchecked",
    "UnknownGpuError",
    "Verdict",
    "assemble",
    "check",
    "diff",
    "explain",
    "kernels",
    "link",
    "lint",
    "open",
    "prune",
    "replace",
    "report",
    "table",
]

# Tracebacks and pickles name the package, and not the private modules, which may move.
for _name in __all__:
    globals()[_name].__module__ = __name__
