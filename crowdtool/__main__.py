import sys

from crowdtool.cli import main

sys.exit(main())
