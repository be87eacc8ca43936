"""`python -m bouton`."""

import sys

from bouton.cli.main import main

sys.exit(main())
