"""`python -m aioyarnmr`: the command line."""

import sys

from aioyarnmr.cli import main

if __name__ == "__main__":
    sys.exit(main())
