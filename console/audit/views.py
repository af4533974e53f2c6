from uuid import UUID

from django.core.exceptions import BadRequest
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_safe

from console.audit.forms import AuditFilters
from console.common.guards import SignedInRequest, admin_only, signed_in
from console.common.pagination import page_of
from taskbay.audit import chain
from taskbay.tasks import privacy
from taskbay.tasks.models import Task
from taskbay.tasks.task_audit import trail_of
from taskbay.web.exports import audit_csv


@require_safe
@admin_only
def audit(request: SignedInRequest) -> HttpResponse:
    filters = AuditFilters(request.GET)
    page = page_of(filters.records(), "at", request.GET.get("after", ""))
    context = {"filters": filters, "page": page, "titled": privacy.TITLED, "head": chain.head()}
    return render(request, "console/audit/page.html", context)


@require_GET
@admin_only
def export(request: SignedInRequest) -> StreamingHttpResponse:
    filters = AuditFilters(request.GET)
    if not filters.is_valid():
        raise BadRequest("Those are not filters of the audit log.")
    return audit_csv(request.user, **filters.cleaned_data)


@require_safe
@signed_in
def trail(request: SignedInRequest, pk: UUID) -> HttpResponse:
    task = get_object_or_404(Task.objects.readable_by(request.user), pk=pk)
    return render(request, "console/audit/trail.html", {"trail": trail_of(task)})
