from ninja import Router
from pydantic import Field

from taskbay.accounts.models import Role
from taskbay.api.openapi import refusals
from taskbay.api.schema import Output
from taskbay.web.auth import ApiRequest

router = Router(tags=["People"], by_alias=True)


class Me(Output):
    username: str
    name: str
    # As an enum, it would take the place of a message's Role in the OpenAPI document.
    role: str = Field(json_schema_extra={"enum": [*Role.values]})
    teams: list[str]


@router.get("/me", response=Me, openapi_extra=refusals())
def get_me(request: ApiRequest) -> Me:
    """Whom the token or session stands for."""
    user = request.auth
    teams = [team.name for team in user.teams.all()]
    return Me(username=user.username, name=user.name, role=user.role, teams=teams)
