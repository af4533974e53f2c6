"""The AG-UI endpoint."""

import taskbay  # noqa: F401  It keeps the released names of this package importing.
