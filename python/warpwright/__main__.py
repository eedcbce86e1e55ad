"""The `warpwright` command."""

import signal
import sys

from warpwright import _core


def main() -> int:
    """Runs the command line on `sys.argv`, and returns its exit status."""
    # Python's own handler would hold Ctrl-C back until the command returns.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.run_command(["warpwright", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
