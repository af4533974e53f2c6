"""Telling people and channels that something needs them."""
