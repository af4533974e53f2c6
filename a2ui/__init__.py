"""A2UI messages in, a tree of typed nodes out."""

import pkgutil

import taskbay  # noqa: F401  It keeps the released names of this package importing.

# The official a2ui-core shares this import name, and provides `a2ui.core`.
__path__ = pkgutil.extend_path(__path__, __name__)

from a2ui.tree.registry import register_component

__all__ = ["register_component"]
