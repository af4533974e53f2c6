"""The launcher: Daphne, and what runs beside it in the same process."""
