from collections.abc import AsyncIterator, Iterator
from uuid import UUID

from django.core.exceptions import BadRequest
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.http import require_GET, require_safe

from console.audit.forms import AuditFilters
from console.audit.task_audit import trail_of
from console.common.guards import SignedInRequest, admin_only, signed_in
from console.common.pagination import page_of
from taskbay.audit.export import as_csv
from taskbay.audit.log import record
from taskbay.db.threads import viewers
from taskbay.tasks import privacy
from taskbay.tasks.models import Task
from taskbay.web.streams import release_request


@require_safe
@admin_only
def audit(request: SignedInRequest) -> HttpResponse:
    filters = AuditFilters(request.GET)
    page = page_of(filters.records(), "at", request.GET.get("after", ""))
    context = {"filters": filters, "page": page, "titled": privacy.TITLED}
    return render(request, "console/audit/page.html", context)


@require_GET
@admin_only
def export(request: SignedInRequest) -> StreamingHttpResponse:
    filters = AuditFilters(request.GET)
    if not filters.is_valid():
        raise BadRequest("Those are not filters of the audit log.")
    chosen = {name: str(filters.cleaned_data[name]) for name in filters.changed_data}
    record(request.user, "audit.exported", **chosen)
    disposition = f'attachment; filename="taskbay-audit-{timezone.now():%Y-%m-%d}.csv"'
    return StreamingHttpResponse(
        _stream(as_csv(filters.records())),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )


@require_safe
@signed_in
def trail(request: SignedInRequest, pk: UUID) -> HttpResponse:
    task = get_object_or_404(Task.objects.readable_by(request.user), pk=pk)
    return render(request, "console/audit/trail.html", {"trail": trail_of(task)})


async def _stream(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    await release_request()
    while piece := await viewers.run(lambda: next(pieces, b"")):
        yield piece
