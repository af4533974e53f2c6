"""The scope that an operation needs of an API token. Give one of these as Ninja's `auth`."""

from dataclasses import dataclass

from django.http import HttpRequest

from taskbay.accounts.models import Scope, User
from taskbay.web.auth import authenticate


@dataclass(frozen=True, slots=True)
class Scopes:
    to_read: Scope | None
    to_write: Scope

    def __call__(self, request: HttpRequest) -> User:
        user = authenticate(request)
        if scope := self.needed_for(request.method or ""):
            user.require_scope(scope)
        return user

    def needed_for(self, method: str) -> Scope | None:
        return self.to_read if method.upper() in ("GET", "HEAD") else self.to_write


# What an operation gets if it says nothing, so that a narrow token gains no power by oversight.
SETTINGS = Scopes(Scope.READ, Scope.ADMIN)

WORK = Scopes(Scope.READ, Scope.SEND)
DECISIONS = Scopes(Scope.READ, Scope.DECIDE)
ADMIN = Scopes(Scope.ADMIN, Scope.ADMIN)
ANY = Scopes(None, Scope.ADMIN)
