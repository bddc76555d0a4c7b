"""`python -m hsaco` is the `hsaco` command."""

import os
import sys
import sysconfig

from _hsaco import main

if __name__ == "__main__":
    # The command takes its name, and the file to which `install-links` links, from here.
    sys.argv[0] = os.path.join(sysconfig.get_path("scripts"), "hsaco" + (sysconfig.get_config_var("EXE") or ""))
    sys.exit(main())
