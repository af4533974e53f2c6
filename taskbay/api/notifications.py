"""A person's notifications, and what they want to hear of."""

import functools
from datetime import time
from typing import Annotated, Any, Self
from uuid import UUID
from zoneinfo import available_timezones

from django.db import transaction
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import AfterValidator, Field

from taskbay.accounts.models import User
from taskbay.api.openapi import refusals
from taskbay.api.pagination import Page, Paging, rows_of
from taskbay.api.schema import Id, Input, Output, Time
from taskbay.api.scopes import ADMIN, WORK
from taskbay.db.reads import snapshot
from taskbay.errors import Invalid
from taskbay.notifications import headlines, lists, preferences
from taskbay.notifications.models import Notification, Topic
from taskbay.notifications.unread import mark_read
from taskbay.web.auth import ApiRequest

router = Router(tags=["Notifications"], auth=WORK, by_alias=True)

_PREFERENCES = "/me/notification-preferences"
_zones = functools.cache(available_timezones)


def _known_zone(name: str) -> str:
    if name not in _zones():
        raise ValueError("Give the name of a time zone, such as Europe/Paris")
    return name


Topics = Annotated[list[Topic], Field(max_length=len(Topic))]
Zone = Annotated[str, AfterValidator(_known_zone), Field(examples=["Europe/Paris"])]
TimeOfDay = Annotated[str, Field(pattern="^([01][0-9]|2[0-3]):[0-5][0-9]$", examples=["08:30"])]


class NotificationFilters(Paging):
    unread: bool = False


class PreferenceChanges(Input):
    """A field that is left out stays as it is."""

    unlisted: Topics | None = Field(None, description="All that the console is not to list.")
    unsent: Topics | None = Field(None, description="All that email and channels are not to get.")
    digest_at: TimeOfDay | None = Field(None, description="Null sends things as they happen.")
    zone: Zone | None = Field(None, description="That of `digestAt`.")

    def given(self, user: User) -> dict[str, Any]:
        asked = {*(self.unlisted or ()), *(self.unsent or ())}
        if fixed := asked.difference(preferences.topics_for(user)):
            raise Invalid(f"You cannot turn off the topic {min(fixed)}.")
        fields = self.model_dump(exclude_none=True)
        if "digest_at" in self.model_fields_set:
            fields["digest_at"] = self.digest_at and time.fromisoformat(self.digest_at)
        return fields


class PreferenceDetail(Output):
    topics: list[Topic] = Field(description="Those that you can turn off.")
    unlisted: list[Topic]
    unsent: list[Topic]
    digest_at: str | None
    zone: str

    @classmethod
    def of(cls, user: User) -> Self:
        stored, topics = preferences.preference_of(user), preferences.topics_for(user)
        return cls(
            topics=topics,
            unlisted=[each for each in topics if each in stored.unlisted],
            unsent=[each for each in topics if each in stored.unsent],
            digest_at=f"{stored.digest_at:%H:%M}" if stored.digest_at else None,
            zone=stored.zone,
        )


class NotificationDetail(Output):
    id: Id
    topic: Topic
    headline: str
    about: str | None = Field(description="The title of its approval, task or conversation.")
    agent_id: Id
    conversation_id: Id
    task_id: Id | None
    approval_id: Id | None
    path: str = Field(description="Where it leads in the console.")
    created_at: Time
    read_at: Time | None

    @classmethod
    def of(cls, notification: Notification, about: str) -> Self:
        notice = notification.notice
        return cls(
            id=notification.pk,
            topic=Topic(notice.topic),
            headline=headlines.headline(notice, notification.user_id),
            about=about or None,
            agent_id=notice.agent_id,
            conversation_id=notice.conversation_id,
            task_id=notice.task_id,
            approval_id=notice.approval_id,
            path=notice.get_absolute_url(),
            created_at=notification.created_at,
            read_at=notification.read_at,
        )


class NotificationPage(Page[NotificationDetail]):
    pass


@router.get("/notifications", response=NotificationPage, openapi_extra=refusals(400))
def list_notifications(
    request: ApiRequest, filters: Query[NotificationFilters]
) -> NotificationPage:
    with snapshot():
        own = lists.listed_for(request.auth)
        shown, cursor = rows_of(own.unread() if filters.unread else own, filters)
        titles = lists.titles_of(request.auth, shown)
    items = [NotificationDetail.of(each, titles[each.pk]) for each in shown]
    return NotificationPage(items=items, next=cursor)


@router.post("/notifications/read", response={204: None}, openapi_extra=refusals())
def read_notifications(request: ApiRequest) -> None:
    """Mark all of yours as read."""
    with transaction.atomic():
        mark_read(Notification.objects.filter(user=request.auth))


@router.post(
    "/notifications/{uuid:notification_id}/read", response={204: None}, openapi_extra=refusals(404)
)
def read_notification(request: ApiRequest, notification_id: UUID) -> None:
    own = Notification.objects.readable_by(request.auth).filter(pk=notification_id)
    get_object_or_404(own)
    with transaction.atomic():
        mark_read(own)


@router.get(_PREFERENCES, response=PreferenceDetail, openapi_extra=refusals())
def get_preferences(request: ApiRequest) -> PreferenceDetail:
    return PreferenceDetail.of(request.auth)


@router.patch(_PREFERENCES, response=PreferenceDetail, auth=ADMIN, openapi_extra=refusals(400))
def change_preferences(request: ApiRequest, body: PreferenceChanges) -> PreferenceDetail:
    preferences.change_preference(request.auth, **body.given(request.auth))
    return PreferenceDetail.of(request.auth)
