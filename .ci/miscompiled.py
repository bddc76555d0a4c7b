"""Finds functions that rustc has miscompiled, in the MIR files below a folder: miscompiled.py FOLDER.

Rust 1.95 can drop a comparison whose result is both branched on and used, as in an inlined
`let found = a == 1; at += usize::from(found); found` (rust-lang/rust#158206). Users bring their own compiler, so the
source must not have that shape. What is left of it is a `bool` that is read before it is set.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

FUNCTION = re.compile(r"^fn (.*?)\n(.*?)^}", re.MULTILINE | re.DOTALL)
BLOCK = re.compile(r"^    (bb\d+)[^\n]*{\n(.*?)^    }", re.MULTILINE | re.DOTALL)
BOOL = re.compile(r"let (?:mut )?(_\d+): bool;")
READ = re.compile(r"(?:copy|move) (_\d+)\b")


def reads_unset_bool(function: str) -> bool:
    bools = set(BOOL.findall(function))
    blocks = {name: body.splitlines() for name, body in BLOCK.findall(function)} if bools else {}
    predecessors = defaultdict(list)
    for name, lines in blocks.items():
        for successor in re.findall(r"\bbb\d+", lines[-1].rpartition(" -> ")[2]):
            predecessors[successor].append(name)

    def may_be_unset(local: str, block: str, line: int) -> bool:
        """Whether some path leads back from that line to the function's start, and past no assignment."""
        pending, seen = [(block, blocks[block][:line])], set()
        while pending:
            name, lines = pending.pop()
            if any(text.lstrip().startswith(f"{local} = ") for text in lines):
                continue
            if name == "bb0":
                return True
            pending += [(earlier, blocks[earlier]) for earlier in predecessors[name] if earlier not in seen]
            seen.update(predecessors[name])
        return False

    return any(
        may_be_unset(local, name, number)
        for name, lines in blocks.items()
        if "switchInt" in lines[-1]
        for number, text in enumerate(lines[:-1])
        for local in bools.intersection(READ.findall(text))
    )


def main() -> int:
    files = sorted(Path(sys.argv[1]).rglob("*.mir"))
    faults = [
        f"{file.name}: {signature}"
        for file in files
        for signature, body in FUNCTION.findall(file.read_text())
        if reads_unset_bool(body)
    ]
    print(*faults, f"{len(faults)} miscompiled functions in {len(files)} crates", sep="\n")
    return 1 if faults or not files else 0


if __name__ == "__main__":
    sys.exit(main())
