"""A2UI v0.9: a flat set of components that refer to each other, bound to a data model."""
