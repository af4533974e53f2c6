"""Which tables a backup carries, in the shape that a given set of migrations gives them."""

from collections.abc import Collection

from django.apps import apps
from django.db.models import Model

from taskbay.internals import databases
from taskbay.operations.backup.archive import Migration

# Sessions, lockouts and Django's own bookkeeping are not worth keeping, and sessions not safe to.
_LIBRARIES = ("django.", "axes", "allauth")
_SECOND_FACTORS = "allauth.mfa"
# A backup has each blob whole, wherever its bytes were at the time.
_TRANSIENT = ("artifacts.stagedpiece", "artifacts.deposit")
_OF_SESSIONS = ("accounts.signin",)


def applied() -> set[Migration]:
    ours = _our_apps()
    return {each for each in databases.applied_migrations() if each[0] in ours}


def are_known(migrations: Collection[Migration]) -> bool:
    return set(migrations) <= databases.known_migrations()


def models_at(migrations: Collection[Migration]) -> dict[str, type[Model]]:
    """By label, such as `tasks.event`. Tables of many-to-many relations are among them."""
    ours = _our_apps()
    return {
        meta.label_lower: model
        for model in databases.historical_models(migrations)
        if (meta := model._meta).app_label in ours and meta.managed and not meta.proxy
        if meta.label_lower not in _TRANSIENT + _OF_SESSIONS
    }


def move_to(migrations: Collection[Migration]) -> None:
    """Migrate an empty store backwards, forwards or both, to exactly these."""
    latest = dict(sorted(migrations))
    ahead = {app for app, _ in applied() - set(migrations)}
    databases.migrate_to([(app, latest.get(app)) for app in sorted(ahead)])
    databases.migrate_to(sorted(set(latest.items()) - applied()))


def _our_apps() -> set[str]:
    return {
        app.label
        for app in apps.get_app_configs()
        if app.name == _SECOND_FACTORS or not app.name.startswith(_LIBRARIES)
    }
