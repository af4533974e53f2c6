"""Downloading a conversation."""

from uuid import UUID

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, signed_in
from taskbay.db.reads import snapshot
from taskbay.tasks.models import Conversation
from taskbay.web.exports import conversation_json, conversation_markdown
from taskbay.web.links import console_url


@signed_in
@require_safe
@snapshot()
def export_markdown(request: SignedInRequest, pk: UUID) -> HttpResponseBase:
    return conversation_markdown(_readable(request, pk), console_url(request))


@signed_in
@require_safe
@snapshot()
def export_json(request: SignedInRequest, pk: UUID) -> HttpResponseBase:
    return conversation_json(_readable(request, pk))


def _readable(request: SignedInRequest, pk: UUID) -> Conversation:
    return get_object_or_404(Conversation.objects.readable_by(request.user), pk=pk)
