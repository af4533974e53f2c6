"""The floor: the least that a Django project can do for the same guarantees."""
