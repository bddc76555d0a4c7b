"""`python -m hsaco` is the `hsaco` command, for where that is not on PATH."""

import os
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path


def program() -> Path:
    """The executable that was installed with this package."""
    name = "hsaco" + (sysconfig.get_config_var("EXE") or "")
    listed = [Path(str(file.locate())) for file in metadata.files("hsaco") or () if file.name == name]
    # `pip install --target` moves it after it has written that list.
    for path in (*listed, Path(__file__).parents[1] / "bin" / name):
        if path.is_file():
            return path
    sys.exit("error: the hsaco command is missing from this installation: install the package again")


if __name__ == "__main__":
    words = [str(program()), *sys.argv[1:]]
    if os.name == "nt":
        # There, `exec` would return to the shell at once.
        sys.exit(subprocess.call(words))
    os.execv(words[0], words)
