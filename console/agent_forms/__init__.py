"""Agents' structured forms, as Django forms."""
