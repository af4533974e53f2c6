from typing import Any, Self
from uuid import UUID

from django.db import transaction
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field

from taskbay.accounts.models import User
from taskbay.api.content import Message, Selection
from taskbay.api.openapi import refusals
from taskbay.api.pagination import Page, Paging, page_of
from taskbay.api.schema import Id, Input, Output, Time
from taskbay.api.scopes import WORK
from taskbay.api.tasks import TaskDetail, details_of
from taskbay.db.reads import snapshot
from taskbay.protocol.events import State
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.parser import read_state
from taskbay.protocol.serializer import present
from taskbay.tasks import privacy, titles
from taskbay.tasks.masks import PartWriter
from taskbay.tasks.models import Conversation, Entry, Task
from taskbay.timeline import states
from taskbay.timeline.badges import CONVERSATION_LOOKS
from taskbay.web.auth import ApiRequest

router = Router(tags=["Conversations"], auth=WORK, by_alias=True)

MOST_TASKS = 1000


class ConversationFilters(Paging):
    agent_id: UUID | None = Field(None, alias="agentId")
    state: str = Field("", max_length=100, examples=[State.INPUT_REQUIRED])
    mine: bool = Field(False, description="Only those that you started.")


class ConversationChanges(Input):
    title: str | None = None
    private: bool | None = Field(None, strict=True, description="For whoever started it.")


class ConversationSummary(Output):
    id: Id
    remote_id: str | None = Field(description="The A2A `contextId`, once known.")
    agent_id: Id
    title: str
    private: bool
    created_at: Time
    updated_at: Time

    @classmethod
    def of(cls, conversation: Conversation, **content: Any) -> Self:
        return cls(
            id=conversation.pk,
            remote_id=conversation.context_id or None,
            agent_id=conversation.agent_id,
            title=conversation.title,
            private=conversation.private,
            created_at=conversation.created_at,
            updated_at=conversation.updated_at,
            **content,
        )


class ConversationDetail(ConversationSummary):
    tasks: list[TaskDetail] = Field(description=f"The latest {MOST_TASKS:,}, oldest first.")
    messages: list[Message] = Field(description="Those that belong to no task.")
    omitted: int = Field(description="Earlier tasks, and messages of no task, that did not fit.")


class ListedConversation(ConversationSummary):
    state: str | None = Field(
        examples=list(CONVERSATION_LOOKS),
        description="That of a task that waits, or else goes on, or of whatever happened last.",
    )


class ConversationPage(Page[ListedConversation]):
    pass


def readable_conversation(user: User, conversation_id: UUID) -> Conversation:
    return get_object_or_404(Conversation.objects.readable_by(user), pk=conversation_id)


@router.get("/conversations", response=ConversationPage, openapi_extra=refusals(400))
def list_conversations(request: ApiRequest, filters: Query[ConversationFilters]) -> JsonObject:
    """The most recently active first, without their content."""
    wanted = present(agent=filters.agent_id, started_by=filters.mine and request.auth)
    rows = Conversation.objects.readable_by(request.auth).filter(**wanted)
    state = filters.state
    if state and state not in CONVERSATION_LOOKS:
        state = read_state(state)
    return page_of(states.with_state(rows, state), filters, _listed, by="updated_at")


@router.get(
    "/conversations/{uuid:conversation_id}",
    response=ConversationDetail,
    openapi_extra=refusals(404),
)
def get_conversation(request: ApiRequest, conversation_id: UUID) -> ConversationDetail:
    with snapshot():
        conversation = readable_conversation(request.auth, conversation_id)
        tasks = Task.objects.readable_by(request.auth).filter(conversation=conversation)
        latest = list(tasks.defer("memory").order_by("-created_at", "-id")[:MOST_TASKS])[::-1]
        earlier = tasks.count() - MOST_TASKS if len(latest) == MOST_TASKS else 0
        selection = Selection.of(Entry.objects.filter(conversation=conversation))
        writer = PartWriter(conversation.pk)
        return ConversationDetail.of(
            conversation,
            tasks=details_of(latest, selection, writer),
            messages=[Message.of(each, writer) for each in selection.entries if not each.task_id],
            omitted=earlier + selection.omitted.get(None, 0),
        )


@router.patch(
    "/conversations/{uuid:conversation_id}",
    response=ConversationSummary,
    openapi_extra=refusals(400, 403, 404),
)
def change_conversation(
    request: ApiRequest, conversation_id: UUID, body: ConversationChanges
) -> ConversationSummary:
    """A change of `private` ends all its shares."""
    conversation = readable_conversation(request.auth, conversation_id)
    with transaction.atomic():
        if body.private is not None:
            privacy.set_private(request.auth, conversation, private=body.private)
        if body.title is not None:
            titles.rename(request.auth, conversation, body.title)
        conversation.refresh_from_db()
    return ConversationSummary.of(conversation)


def _listed(conversation: Any) -> ListedConversation:
    return ListedConversation.of(conversation, state=conversation.state)
