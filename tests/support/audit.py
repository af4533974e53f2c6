"""Getting past the triggers that keep the audit log append-only, as the database's owner can."""

from importlib import import_module


def unguarded(vendor, *statements):
    records, links = (
        import_module(f"taskbay.audit.migrations.{name}")
        for name in ("0002_append_only", "0004_chain")
    )
    return [
        *links.REMOVE[vendor],
        *records.REMOVE[vendor],
        *statements,
        *records.CREATE[vendor],
        *links.CREATE[vendor],
    ]
