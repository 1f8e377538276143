"""The ``tightcut`` command."""

import signal
import sys

from ._core import run_command


def main() -> int:
    """Run the command on ``sys.argv``, and return its exit status."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The command installs its own SIGINT handler.
    return run_command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
