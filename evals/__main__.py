"""The list of experiments."""

import sys

from .frame.cli import Experiment, main

EXPERIMENTS: dict[str, Experiment] = {}

if __name__ == "__main__":
    sys.exit(main(EXPERIMENTS))
