"""``python -m metacbr``."""

import sys

from metacbr.cli import main

sys.exit(main())
