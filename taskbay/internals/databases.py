"""Django's databases, queries and migrations."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from django.core.management.color import no_style
from django.db import connection
from django.db.backends.sqlite3 import base as sqlite
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Field, Model, QuerySet
from django.db.models.expressions import Col
from django.db.models.query import get_related_populators
from django.db.models.sql import UpdateQuery


class SqliteWithOwnBegin(sqlite.DatabaseWrapper):
    """The `transaction_mode` option is fixed for a connection, and nothing runs before `BEGIN`."""

    def begin(self) -> None:
        """Start the transaction of an outermost `atomic()`."""
        raise NotImplementedError

    def _start_transaction_under_autocommit(self) -> None:
        self.begin()


def converters_of(field: "Field[Any, Any]") -> list[tuple[Callable[..., Any], Col]]:
    """What turns a column's value into the field's, each called with the expression beside it.

    `raw()` applies them too, but looks them up again for every query.
    """
    # Unlike `cached_col`, this gives a foreign key the type of what it points to.
    column = field.get_col(field.model._meta.db_table)
    found = *connection.ops.get_db_converters(column), *column.get_db_converters(connection)
    return [(convert, column) for convert in found]


class Compiled(NamedTuple):
    sql: str
    parameters: Sequence[Any]
    # Turns the cursor's rows into what the queryset would yield.
    read: Callable[[Iterable[Sequence[Any]]], list[Any]] = list


def compiled_select(queryset: QuerySet[Any, Any]) -> Compiled:
    """A queryset is compiled anew each time that it runs. This one is of instances or of tuples."""
    compiler: Any = queryset.query.get_compiler(queryset.db)
    sql, parameters = compiler.as_sql()
    converters = compiler.get_converters([column for column, *_ in compiler.select])
    finish = list if queryset.query.selected else _instance_maker(compiler)

    def read(rows: Iterable[Sequence[Any]]) -> list[Any]:
        return list(map(finish, compiler.apply_converters(rows, converters)))

    return Compiled(sql, parameters, read)


def _instance_maker(compiler: Any) -> Callable[[Sequence[Any]], Any]:
    model, places = compiler.klass_info["model"], compiler.klass_info["select_fields"]
    own = slice(places[0], places[-1] + 1)
    names = [column.target.attname for column, *_ in compiler.select[own]]
    joined = get_related_populators(compiler.klass_info, compiler.select, compiler.using)  # type: ignore[call-arg]

    def make(row: Sequence[Any]) -> Model:
        instance: Model = model.from_db(compiler.using, names, row[own])
        for each in joined:
            each.populate(row, instance)
        for name, place in compiler.annotation_col_map.items():
            setattr(instance, name, row[place])
        return instance

    return make


def compiled_update(queryset: QuerySet[Any, Any], values: Mapping[str, object]) -> Compiled:
    """`update()` runs its statement at once."""
    query: Any = queryset.order_by().query.chain(UpdateQuery)
    query.add_update_values(values)
    return Compiled(*query.get_compiler(queryset.db).as_sql())


def sequence_reset_sql(models: Iterable[type[Model]]) -> list[str]:
    """The `sqlsequencereset` command knows today's models, and not those of an older backup."""
    return connection.ops.sequence_reset_sql(no_style(), list(models))


# Django's migrations. Its commands print for people or exit, and take one target at a time.


def known_migrations() -> set[tuple[str, str]]:
    return set(MigrationLoader(None).graph.nodes)


def applied_migrations() -> set[tuple[str, str]]:
    return set(MigrationLoader(connection).applied_migrations)


def has_unapplied_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def historical_models(migrations: Collection[tuple[str, str]]) -> list[type[Model]]:
    """The models as these migrations leave them, with the tables of many-to-many relations."""
    state = MigrationLoader(None).graph.make_state(sorted(migrations))
    return list(state.apps.get_models(include_auto_created=True))


def migrate_to(targets: Iterable[tuple[str, str | None]]) -> None:
    """Each target is an app and its last migration, or None for none of them."""
    MigrationExecutor(connection).migrate(list(targets))
