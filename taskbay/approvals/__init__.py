"""Approval requests, their revisions and decisions."""
