"""A self-hosted team console for A2A agents."""

import sys

from taskbay import moved

sys.meta_path.insert(0, moved.Finder())
