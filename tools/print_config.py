"""The same as `crowdtool print-config`."""

import sys

from crowdtool.cli import main

if __name__ == "__main__":
    sys.exit(main(["print-config", *sys.argv[1:]]))
