"""The one query that each database answers in its own way. The migration builds their indexes."""

from collections.abc import Sequence
from uuid import UUID

from django.db import connection

from taskbay.search.audiences import PRIVATE
from taskbay.search.terms import is_prefix

# Among this many of the newest documents, a common word fills a page without the index.
_RECENT = 1000
# With fewer matches than this among them, a word is rare enough for SQLite's index.
_COMMON = 20


def newest_with(
    terms: Sequence[str],
    agents: Sequence[UUID] | None,
    before: int,
    limit: int,
    audiences: Sequence[str] = (),
) -> list[int]:
    """The ids of the newest documents that have every term. Only an empty list is the last.

    A private document must also be for one of the `audiences`.
    """
    ask = _ask_sqlite if connection.vendor == "sqlite" else _ask_postgresql
    return ask(terms, agents, before, limit, audiences)


def _ask_sqlite(
    terms: Sequence[str],
    agents: Sequence[UUID] | None,
    before: int,
    limit: int,
    audiences: Sequence[str],
) -> list[int]:
    """FTS5 gathers every match of a prefix before it gives the first, so a walk is tried first."""
    recent = _walk_sqlite(terms, agents, before, limit, audiences)
    if len(recent) >= min(_COMMON, limit):
        return recent
    wanted = [f'"{term}"*' if is_prefix(term) else f'"{term}"' for term in terms]
    if agents:
        wanted.append("({})".format(" OR ".join(f'"{agent.hex}"' for agent in agents)))
    own = "".join(f' NOT "{each}"' for each in audiences)
    return _ids(
        "SELECT rowid FROM inbox_search WHERE inbox_search MATCH %(query)s AND rowid < %(before)s"
        " ORDER BY rowid DESC LIMIT %(limit)s",
        query=f'({" AND ".join(wanted)}) NOT ("{PRIVATE}"{own})',
        before=before,
        limit=limit,
    )


def _walk_sqlite(
    terms: Sequence[str],
    agents: Sequence[UUID] | None,
    before: int,
    limit: int,
    audiences: Sequence[str],
) -> list[int]:
    needles = {f"term{n}": f" {t}" if is_prefix(t) else f" {t} " for n, t in enumerate(terms)}
    conditions = [f"INSTR(' ' || terms || ' ', %({name})s)" for name in needles]
    own = {f"audience{n}": f"{each} " for n, each in enumerate(audiences)}
    is_own = "".join(f" OR INSTR(terms, %({name})s)" for name in own)
    conditions.append(f"(NOT INSTR(terms, '{PRIVATE}'){is_own})")
    if agents:
        conditions.insert(0, "INSTR(%(agents)s, agent_id)")
    return _ids(
        f"SELECT id FROM inbox_document WHERE id < %(before)s AND {' AND '.join(conditions)}"
        f" AND id >= (SELECT MAX(id) FROM inbox_document WHERE id < %(before)s) - {_RECENT}"
        " ORDER BY id DESC LIMIT %(limit)s",
        agents=" ".join(agent.hex for agent in agents or ()),
        before=before,
        limit=limit,
        **needles,
        **own,
    )


def _ask_postgresql(
    terms: Sequence[str],
    agents: Sequence[UUID] | None,
    before: int,
    limit: int,
    audiences: Sequence[str],
) -> list[int]:
    """GIN finds every match before any is sorted, and a walk down the ids may find none at all.

    The planner cannot tell which is worse for a word, so a short walk is tried first.
    """
    within = "id < %(before)s" + (" AND agent_id = ANY(%(agents)s)" if agents else "")
    query = " & ".join(f"'{term}':*" if is_prefix(term) else f"'{term}'" for term in terms)
    query += " & ({})".format(" | ".join([f"!'{PRIVATE}'", *(f"'{each}'" for each in audiences)]))
    values = {"query": query, "agents": list(agents or ()), "before": before, "limit": limit}
    recent = _ids(
        f"SELECT id FROM (SELECT id, vector FROM inbox_document WHERE {within}"
        f" ORDER BY id DESC LIMIT {_RECENT}) AS recent"
        " WHERE vector @@ %(query)s::tsquery ORDER BY id DESC LIMIT %(limit)s",
        **values,
    )
    return recent or _ids(
        "WITH found AS MATERIALIZED"
        " (SELECT id, agent_id FROM inbox_document WHERE vector @@ %(query)s::tsquery)"
        f" SELECT id FROM found WHERE {within} ORDER BY id DESC LIMIT %(limit)s",
        **values,
    )


def _ids(sql: str, **values: object) -> list[int]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values)  # type: ignore[arg-type]
        return [pk for (pk,) in cursor.fetchall()]
