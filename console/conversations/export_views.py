"""Downloading a conversation."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, signed_in
from console.conversations import exports
from taskbay.db.reads import snapshot
from taskbay.tasks.models import Conversation


@signed_in
@require_safe
@snapshot()
def export_markdown(request: SignedInRequest, pk: UUID) -> HttpResponse:
    conversation = _readable(request, pk)
    text = exports.as_markdown(conversation, request.build_absolute_uri("/").removesuffix("/"))
    return _attachment(conversation, text, "text/markdown; charset=utf-8", "md")


@signed_in
@require_safe
@snapshot()
def export_json(request: SignedInRequest, pk: UUID) -> HttpResponse:
    conversation = _readable(request, pk)
    return _attachment(conversation, exports.as_json(conversation), "application/json", "json")


def _readable(request: SignedInRequest, pk: UUID) -> Conversation:
    return get_object_or_404(Conversation.objects.readable_by(request.user), pk=pk)


def _attachment(
    conversation: Conversation, text: str, media_type: str, suffix: str
) -> HttpResponse:
    name = slugify(conversation.title, allow_unicode=True)[:60] or "conversation"
    disposition = content_disposition_header(True, f"{name}.{suffix}")
    return HttpResponse(text, media_type, headers={"Content-Disposition": disposition})
