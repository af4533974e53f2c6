"""The pages, their live updates and the rendering of parts."""

import taskbay  # noqa: F401  It keeps the released names of this package importing.
