"""`python -m traitscope` is the `traitscope` command."""

import sys

from traitscope.cli import main

sys.exit(main())
