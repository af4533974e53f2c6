"""Agents' surfaces and component trees, drawn and answered."""
