"""Private corners of the PostgreSQL and Redis that DATABASE_URL and REDIS_URL name."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import psycopg
import redis

DATABASE_URL = os.environ.get("DATABASE_URL", "")
REDIS_URL = os.environ.get("REDIS_URL", "")
ENABLED = bool(DATABASE_URL and REDIS_URL)


def _with_path(url: str, path: str | int) -> str:
    return urlsplit(url)._replace(path=f"/{path}").geturl()


def _execute(statement: str) -> None:
    with psycopg.connect(DATABASE_URL, autocommit=True) as connection:
        connection.execute(statement)


@contextmanager
def private_database(copy_of: str = "") -> Iterator[str]:
    name = f"taskbay_test_{uuid.uuid4().hex}"
    _execute(f"CREATE DATABASE {name} TEMPLATE {urlsplit(copy_of).path[1:] or 'template0'}")
    try:
        yield _with_path(DATABASE_URL, name)
    finally:
        _execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def private_redis() -> Iterator[str]:
    """An empty numbered database. Claims are kept in number 0, which no test flushes."""
    with redis.from_url(_with_path(REDIS_URL, 0)) as claims:
        for number in range(1, int(claims.config_get("databases")["databases"])):
            url, claim = _with_path(REDIS_URL, number), f"taskbay-test:{number}"
            with redis.from_url(url) as database:
                if database.dbsize() or not claims.set(claim, 1, nx=True, ex=6 * 3600):
                    continue
                try:
                    yield url
                finally:
                    database.flushdb()
                    claims.delete(claim)
                return
    raise RuntimeError("Redis has no empty database left.")
