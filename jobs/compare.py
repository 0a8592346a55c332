"""`traitscope compare` for spark-submit, with the same arguments."""

import sys

from traitscope.cli import main

if __name__ == "__main__":
    sys.exit(main(["compare", *sys.argv[1:]]))
