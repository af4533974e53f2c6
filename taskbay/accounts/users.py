"""Adding and changing users, the first admin included."""

from django.contrib.auth.password_validation import validate_password
from django.contrib.contenttypes.models import ContentType
from django.core import signing
from django.db import transaction

from taskbay.accounts import passwords
from taskbay.accounts.models import Role, User
from taskbay.audit.edits import edit
from taskbay.audit.log import record
from taskbay.errors import Conflict, NotFound
from taskbay.protocol.exactjson import JsonObject

LAST_ADMIN = "This is the only active admin. Appoint another first."

_SALT = "taskbay.accounts.users"  # Setup links outlive a restart.
_SETUP_SECONDS = 24 * 60 * 60


@transaction.atomic
def add_user(
    username: str,
    role: str,
    password: str,
    *,
    name: str = "",
    email: str = "",
    by: User | None = None,
) -> User:
    """Raises `ValidationError` for a bad or taken name, or a weak password."""
    user = User(username=username, role=role, name=name, email=email)
    validate_password(password, user)
    user.set_password(password)
    user.full_clean()
    user.save()
    record(by, "user.added", user, role=role)
    return user


@transaction.atomic
def change_user(user: User, *, by: User, password: str | None = None, **fields: object) -> User:
    """What an admin does. Only the fields that are given change. Raises `Refusal`."""
    was_last_admin = is_last_admin(user)
    if not (current := User.objects.select_for_update(no_key=True).filter(pk=user.pk).first()):
        raise NotFound("This user has been deleted.")
    changed = list(edit(current, **fields).values())
    if was_last_admin and not current.is_admin:
        raise Conflict(LAST_ADMIN, code="last_admin")
    if password is not None:
        passwords.store(current, password)
        changed.append("password")
    if changed:
        record(by, "user.changed", current, fields=changed, **audit_detail(current))
    return current


@transaction.atomic
def change_profile(user: User, *, gave_password: bool = False, **fields: str) -> None:
    """What people change of their own: `name` and `email`. Raises `Refusal`.

    A borrowed session or token must not be able to choose where a reset link goes.
    """
    changed = edit(user, **fields)
    if "email" in (fields if gave_password else changed):
        user.unproven_email = "" if gave_password else user.email
        user.save(update_fields=["unproven_email"])
    if changed:
        record(user, "user.changed", user, fields=list(changed))


def audit_detail(user: User) -> JsonObject:
    return {"role": user.role, "active": user.is_active}


@transaction.atomic
def add_first_admin(username: str, password: str) -> User | None:
    """None if someone else got there first."""
    # There is no user yet whose row could be locked.
    users_type = ContentType.objects.get_for_model(User)
    ContentType.objects.select_for_update(no_key=True).get(pk=users_type.pk)
    return None if User.objects.exists() else add_user(username, Role.ADMIN, password)


@transaction.atomic
def is_last_admin(user: User) -> bool:
    """Locks the admins for the caller's transaction, so that two cannot remove each other."""
    admins = User.objects.filter(role=Role.ADMIN, is_active=True).order_by("pk")
    return list(admins.select_for_update(no_key=True).values_list("pk", flat=True)) == [user.pk]


def setup_token() -> str:
    """The secret in the link that creates the first admin."""
    return signing.dumps("first admin", salt=_SALT)


def may_set_up(token: str) -> bool:
    """The link works for a day, and only until there is a user."""
    try:
        signing.loads(token, salt=_SALT, max_age=_SETUP_SECONDS)
    except signing.BadSignature:
        return False
    return not User.objects.exists()
