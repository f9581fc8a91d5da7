"""The same as `crowdtool train`."""

import sys

from crowdtool.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
