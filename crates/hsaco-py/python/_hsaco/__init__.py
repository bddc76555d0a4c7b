"""The native module and the `hsaco` command. This is no API: import `hsaco`.

It is a package of its own so that the command starts without importing the rest.
"""

import signal
import sys

from . import native


def main() -> int:
    """Run the `hsaco` command, and return its exit code."""
    # Python would hold Ctrl-C back until the command had finished.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return native.run(sys.argv)
