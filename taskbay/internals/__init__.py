"""What Taskbay needs of its libraries and they do not offer in public, each with the reason.

`pyproject.toml` has an upper bound for each of these packages, and
`tests/server/test_internals.py` lists the names.
"""
