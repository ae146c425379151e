"""With this folder on PYTHONPATH, every process lacks what installs only on Linux x86-64."""

import sys

sys.modules.update(dict.fromkeys(["dd.cudd", "pyganak"]))
