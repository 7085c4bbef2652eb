"""The `memwarden` command."""

import signal
import sys

from . import _native


def main() -> None:
    # Python's own handler would act only after the command had returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(sys.argv))


if __name__ == "__main__":
    main()
