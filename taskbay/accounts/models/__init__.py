from taskbay.accounts.models.invitations import Invitation, InvitationQuerySet
from taskbay.accounts.models.sign_ins import (
    RequiredOf,
    SignIn,
    SignInPolicy,
    SignInQuerySet,
    WrongCodes,
    has_factor,
)
from taskbay.accounts.models.teams import Team
from taskbay.accounts.models.tokens import ApiToken, ApiTokenQuerySet, FormKey
from taskbay.accounts.models.users import (
    FormerUsername,
    Identity,
    Role,
    Scope,
    User,
    UserManager,
    UserQuerySet,
    folded,
)

__all__ = [
    "ApiToken",
    "ApiTokenQuerySet",
    "FormKey",
    "FormerUsername",
    "Identity",
    "Invitation",
    "InvitationQuerySet",
    "RequiredOf",
    "Role",
    "Scope",
    "SignIn",
    "SignInPolicy",
    "SignInQuerySet",
    "Team",
    "User",
    "UserManager",
    "UserQuerySet",
    "WrongCodes",
    "folded",
    "has_factor",
]
