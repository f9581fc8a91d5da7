"""The same as `crowdtool flops`."""

import sys

from crowdtool.cli import main

if __name__ == "__main__":
    sys.exit(main(["flops", *sys.argv[1:]]))
