"""The fields and buttons that an agent has drawn, and pressing one of those."""

from typing import Annotated, Any, Self
from uuid import UUID

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field, StrictBool

from a2ui import nodes
from a2ui.actions import Press
from a2ui.fields import Unacceptable
from a2ui.limits import is_digest
from taskbay.agents.models import Agent
from taskbay.api.commands import CommandDetail
from taskbay.api.conversations import readable_conversation
from taskbay.api.openapi import IDEMPOTENCY_KEY, refusals
from taskbay.api.pagination import Page, Paging, page_of
from taskbay.api.schema import Id, Input, Output, Text
from taskbay.api.scopes import WORK
from taskbay.db.budgets import bytes_in
from taskbay.db.reads import snapshot
from taskbay.errors import Invalid
from taskbay.protocol.exactjson import JsonObject
from taskbay.tasks import surfaces
from taskbay.tasks.models import Surface
from taskbay.web.auth import ApiRequest
from taskbay.web.bodies import idempotency_key

router = Router(tags=["Surfaces"], auth=WORK, by_alias=True)

_SURFACE = "/surfaces/{int:surface_id}"
MOST_VALUES = 1000

Entered = Annotated[str, Field(max_length=100_000)] | StrictBool | list[Text]


class NewPress(Input):
    button: Text = Field(description="A button's `id`.")
    occasion: Text = Field(description="The surface's, as you read it.")
    values: dict[Text, Entered] = Field(
        {}, max_length=MOST_VALUES, description="By a field's `id`. One left out keeps its `value`."
    )


class SurfaceChoice(Input):
    question_id: Text = Field(description="The task's `question.id`.")


class SurfaceOption(Output):
    value: str
    label: str


class SurfaceField(Output):
    id: str
    label: str
    type: str = Field(description="`toggle`, `choice`, `choices`, or that of an HTML input.")
    required: bool
    value: str | bool | list[str] = Field(description="Of a choice, its chosen options' values.")
    options: list[SurfaceOption]

    @classmethod
    def of(cls, node: nodes.Field) -> Self:
        shown: dict[str, Any] = {"options": []}
        match node:
            case nodes.Input():
                shown |= {"type": node.type, "value": node.value}
            case nodes.Toggle():
                shown |= {"type": "toggle", "value": node.checked}
            case nodes.Choice():
                shown = {
                    "type": "choices" if node.multiple else "choice",
                    "value": [each.token for each in node.options if each.chosen],
                    "options": [
                        {"value": each.token, "label": each.label} for each in node.options
                    ],
                }
        return cls(id=node.id, label=node.label, required=node.required, **shown)


class SurfaceButton(Output):
    id: str = Field(description="It changes whenever a press would come to mean something else.")
    label: str
    action: str = Field(description="The agent's name for it.")
    confirmation: str | None = Field(description="Ask this of whoever is about to press it.")


class SurfaceDetail(Output):
    id: int
    name: str = Field(description="Its agent's id for it.")
    task_id: Id | None
    takes_input: bool
    can_be_chosen: bool = Field(description="Whether it can be opened for its task's question.")
    occasion: str = Field(description="What a press would answer.")
    fields: list[SurfaceField]
    buttons: list[SurfaceButton] = Field(description="Those that send something.")

    @classmethod
    def of(cls, surface: Surface, agent: Agent) -> Self:
        drawn = surfaces.drawing_of(surface, agent).nodes()
        return cls(
            id=surface.pk,
            name=surface.name,
            task_id=surface.entry.task_id,
            takes_input=surface.takes_input,
            can_be_chosen=surface.can_be_chosen,
            occasion=surfaces.occasion_of(surface),
            fields=[SurfaceField.of(node) for node in drawn if isinstance(node, nodes.Field)],
            buttons=[button for node in drawn if (button := _button(node))],
        )


class SurfacePage(Page[SurfaceDetail]):
    pass


@router.get(
    "/conversations/{uuid:conversation_id}/surfaces",
    response=SurfacePage,
    openapi_extra=refusals(400, 404),
)
def list_surfaces(request: ApiRequest, conversation_id: UUID, paging: Query[Paging]) -> JsonObject:
    """A2UI surfaces and component trees, newest first."""
    with snapshot():
        agent = readable_conversation(request.auth, conversation_id).agent
        rows = _readable(request).filter(conversation=conversation_id)
        weight = bytes_in("state")
        return page_of(rows, paging, lambda it: SurfaceDetail.of(it, agent), "id", weight)


@router.post(
    _SURFACE + "/press",
    response={202: CommandDetail},
    openapi_extra=refusals(400, 403, 404, 409, 429) | {"parameters": [IDEMPOTENCY_KEY]},
)
def press_button(request: ApiRequest, surface_id: int, body: NewPress) -> CommandDetail:
    """If the button or its task has changed since you read it, the answer is 409."""
    if not all(map(is_digest, body.values)):
        raise Invalid("values must name each field by its id.")
    surface = get_object_or_404(_readable(request), pk=surface_id)
    shown = SurfaceDetail.of(surface, surface.conversation.agent).fields
    entered = {field.id: field.value for field in shown} | body.values
    button, _, seal = body.button.partition(":")
    press = Press(button, seal, {name: _posted(value) for name, value in entered.items()})
    try:
        command = surfaces.press_button(
            request.auth, surface.pk, press, occasion=body.occasion, key=idempotency_key(request)
        )
    except Unacceptable as unacceptable:
        labels = {field.id: f"{field.label} ({field.id}): " for field in shown}
        errors = unacceptable.errors.items()
        raise Invalid(" ".join(labels.get(name, "") + error for name, error in errors)) from None
    return CommandDetail.of(command)


@router.post(
    _SURFACE + "/choose", response=SurfaceDetail, openapi_extra=refusals(400, 403, 404, 409)
)
def choose_surface(request: ApiRequest, surface_id: int, body: SurfaceChoice) -> SurfaceDetail:
    """Open an earlier surface for a question that came without a way to answer it."""
    surface = get_object_or_404(_readable(request), pk=surface_id)
    surfaces.choose_for_question(request.auth, surface, body.question_id)
    chosen = get_object_or_404(_readable(request), pk=surface_id)
    return SurfaceDetail.of(chosen, surface.conversation.agent)


def _readable(request: ApiRequest) -> QuerySet[Surface]:
    rows = surfaces.readable_surfaces(request.auth).select_related("entry__task", "answer")
    return rows.defer("entry__parts", "entry__excerpt", "answer__parts")


def _button(node: nodes.Node) -> SurfaceButton | None:
    match node:
        case nodes.Button(disabled=False, action=nodes.Send() as send):
            return SurfaceButton(
                id=f"{node.id}:{send.seal}",
                label=node.label,
                action=send.name,
                confirmation=send.question or None,
            )
    return None


def _posted(value: Entered) -> list[str]:
    """As a browser posts it."""
    if isinstance(value, bool):
        return ["true"] if value else []
    return [value] if isinstance(value, str) else value
