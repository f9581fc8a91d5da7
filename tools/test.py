"""The same as `crowdtool test`."""

import sys

from crowdtool.cli import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
