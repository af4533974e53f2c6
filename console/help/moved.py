"""Where the sections of released manuals are today, so that their addresses keep working."""

SECTIONS: dict[str, dict[str, str]] = {}


def sections_from(slug: str) -> dict[str, str]:
    """Each old anchor of that page, and the address, relative to it, that replaces it."""
    return SECTIONS.get(slug, {})
