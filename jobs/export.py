"""`traitscope export` for spark-submit, with the same arguments."""

import sys

from traitscope.cli import main

if __name__ == "__main__":
    sys.exit(main(["export", *sys.argv[1:]]))
