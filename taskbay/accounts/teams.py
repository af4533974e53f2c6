"""Adding, changing and deleting teams."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import ProtectedError, Q

from taskbay.accounts.models import Team, User
from taskbay.audit.edits import edit
from taskbay.audit.log import record
from taskbay.errors import Conflict, NotFound
from taskbay.protocol.exactjson import Json, JsonObject


def audit_detail(team: Team) -> JsonObject:
    members: Json = [member.username for member in team.members.all()]
    return {"members": members} | ({"group": team.sso_group} if team.sso_group else {})


@transaction.atomic
def add_team(*, by: User, members: Collection[User] = (), **fields: object) -> Team:
    edit(team := Team(), **fields)
    team.members.set(members)
    record(by, "team.added", team, **audit_detail(team))
    return team


@transaction.atomic
def change_team(
    team: Team, *, by: User, members: Collection[User] | None = None, **fields: object
) -> Team:
    team = _locked(team)
    changed = list(edit(team, **fields).values())
    if members is not None and set(members) != set(team.members.all()):
        team.members.set(members)
        changed.append("Members")
    if changed:
        record(by, "team.changed", team, fields=changed, **audit_detail(team))
    return team


@transaction.atomic
def set_teams(user: User, teams: Collection[Team], *, by: User) -> None:
    """Each team that the person joins or leaves gets a record of its own."""
    concerned = Q(pk__in=[team.pk for team in teams]) | Q(pk__in=user.teams.values("pk"))
    for team in Team.objects.select_for_update(no_key=True).filter(concerned).order_by("pk"):
        set_member(team, user, is_member=team in teams, by=by)


@transaction.atomic
def set_member(team: Team, user: User, *, is_member: bool, by: User) -> None:
    """The other members stay as they are now, whatever the caller last saw."""
    others = list(_locked(team).members.exclude(pk=user.pk))
    change_team(team, by=by, members=[*others, user] if is_member else others)


@transaction.atomic
def delete_team(team: Team, *, by: User) -> None:
    """Its grants and shares go with it."""
    team = _locked(team)
    record(by, "team.deleted", team, **audit_detail(team))
    try:
        team.delete()
    except ProtectedError:
        raise Conflict(f"A policy, a rule or a pending request still needs {team}.") from None


def _locked(team: Team) -> Team:
    if not (current := Team.objects.select_for_update(no_key=True).filter(pk=team.pk).first()):
        raise NotFound("This team has been deleted.")
    return current
