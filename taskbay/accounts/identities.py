"""People who sign in through an OpenID Connect provider."""

import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass

from django.db import IntegrityError, transaction

from taskbay.accounts.models import Identity, Team, User
from taskbay.audit.log import record
from taskbay.errors import Forbidden


@dataclass(frozen=True, slots=True, kw_only=True)
class Person:
    """As a provider describes them. Only the issuer and the subject say who they are."""

    issuer: str
    subject: str
    username: str = ""
    name: str = ""
    email: str = ""
    groups: Collection[str] | None = ()  # None if the provider has withheld them.
    unverified_email: str = ""


def admit(person: Person, role: str) -> User:
    """The person's user, brought up to date or created with `role`. Raises `Forbidden`."""
    if not User.objects.exists():
        # Any user would end the link that creates the first admin.
        raise Forbidden("Taskbay has no admin yet. Open the link that it printed when it started.")
    try:
        return _admit(person, role)
    except IntegrityError:
        return _admit(person, role)  # Another sign-in took the identity or the name meanwhile.


@transaction.atomic
def _admit(person: Person, role: str) -> User:
    known = User.objects.with_removed().filter(
        identities__issuer=person.issuer, identities__subject=person.subject
    )
    user = known.first() or _enrol(person, role)
    if not user.is_active:
        raise Forbidden("Your account in Taskbay is not active. Ask an admin.")
    _follow_profile(user, person)
    if person.groups is not None:
        _follow_groups(user, set(person.groups))
    return user


def _enrol(person: Person, role: str) -> User:
    username = _free_username(person.username or person.email)
    user = User(username=username, name=person.name, email=person.email, role=role)
    user.set_unusable_password()
    user.save()
    Identity.objects.create(user=user, issuer=person.issuer, subject=person.subject)
    record(None, "user.added", user, role=role, issuer=person.issuer)
    return user


def _free_username(wanted: str) -> str:
    """A namesake is someone else: people can often choose their own name at a provider."""
    stem = re.sub(r"[^\w.@+-]+", "-", User.normalize_username(wanted)).strip("-")[:140] or "user"
    # Beside an act, a username that looks like someone else's misleads as much as the same one.
    bare = [] if User().resembles_another(stem) else [stem]
    names = itertools.chain(bare, (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if not User.objects.reserving(name).exists())


def _follow_profile(user: User, person: Person) -> None:
    kept = "" if user.email.lower() == person.unverified_email.lower() else user.email
    stated = {"name": person.name or user.name, "email": person.email or kept}
    if changed := [field for field, value in stated.items() if value != getattr(user, field)]:
        user.name, user.email = stated["name"], stated["email"]
        user.save(update_fields=changed)
        record(None, "user.changed", user, fields=changed)


def _follow_groups(user: User, groups: set[str]) -> None:
    held = set(user.teams.values_list("pk", flat=True))
    for team in Team.objects.exclude(sso_group=""):
        if team.sso_group in groups and team.pk not in held:
            team.members.add(user)
            record(None, "team.joined", team, member=user.username)
        elif team.sso_group not in groups and team.pk in held:
            team.members.remove(user)
            record(None, "team.left", team, member=user.username)
