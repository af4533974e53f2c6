"""The two kinds of Django admin page: audited, and read-only."""

from collections.abc import Iterator
from copy import copy
from typing import Any, TypeVar

from django import forms
from django.apps import apps
from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import ChangeList
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.safestring import SafeString

from taskbay.audit.log import record
from taskbay.audit.models import Record, Withheld
from taskbay.protocol.exactjson import Json
from taskbay.protocol.text import printable
from taskbay.stale_forms import KeepsUntouched

M = TypeVar("M", bound=Model)

admin.site.site_header = admin.site.site_title = "Taskbay admin"
admin.site.index_title = "Administration"


class _Admin(admin.ModelAdmin[M]):
    # Django runs bulk actions outside a transaction, where an audit record could go missing.
    actions = None

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        # PostgreSQL refuses a NUL in a filter.
        if "%00" in request.GET.urlencode():
            raise IncorrectLookupParameters
        return super().get_changelist_instance(request)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Only what has a page here. Other rows may name or count someone's private work."""
        rows, counts, forbidden, protected = super().get_deleted_objects(objs, request)
        models = filter(self.admin_site.is_registered, apps.get_models())
        names = {model._meta.verbose_name_plural for model in models}
        counts = {name: count for name, count in counts.items() if name in names}
        return list(_links_in(rows)), counts, forbidden, protected


def _links_in(rows: list[Any]) -> Iterator[str]:
    """Django nests what would be deleted, and writes a row as HTML only if it has a page."""
    for row in rows:
        if isinstance(row, list):
            yield from _links_in(row)
        elif isinstance(row, SafeString):
            yield row


class _ChangeForm(KeepsUntouched, forms.ModelForm[M]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._loaded = copy(self.instance)

    def changed_columns(self) -> list[str]:
        names = [field.attname for field in self.instance._meta.concrete_fields]
        return [it for it in names if getattr(self.instance, it) != getattr(self._loaded, it)]


class AuditedAdmin(_Admin[M]):
    """Writes only what the admin changed, and records it in the same transaction."""

    audit_noun: str
    added_verb = "added"
    deleted_verb = "deleted"

    def audit_detail(self, obj: M) -> dict[str, Json]:
        """What to record of the object's new state."""
        return {}

    def get_form(
        self, request: HttpRequest, obj: M | None = None, change: bool = False, **kwargs: Any
    ) -> type[forms.ModelForm[M]]:
        form = super().get_form(request, obj, change=change, **kwargs)
        return type(form.__name__, (form, _ChangeForm), {}) if change else form

    def save_model(self, request: HttpRequest, obj: M, form: Any, change: bool) -> None:
        obj.save(update_fields=form.changed_columns() if change else None)

    def log_addition(self, request: HttpRequest, obj: M, message: Any) -> Any:
        self._record(request, self.added_verb, obj)
        return super().log_addition(request, obj, message)

    def log_change(self, request: HttpRequest, obj: M, message: Any) -> Any:
        if changed := [str(label) for each in message for label in each["changed"]["fields"]]:
            self._record(request, "changed", obj, fields=list(changed))
        return super().log_change(request, obj, message)

    def log_deletions(self, request: HttpRequest, queryset: QuerySet[M]) -> Any:
        for obj in queryset:
            self._record(request, self.deleted_verb, obj)
        return super().log_deletions(request, queryset)

    def _record(self, request: HttpRequest, verb: str, obj: M, **detail: Json) -> None:
        assert request.user.is_authenticated
        record(request.user, f"{self.audit_noun}.{verb}", obj, **detail, **self.audit_detail(obj))


class ReadOnlyAdmin(_Admin[M]):
    show_full_result_count = False

    def shown_to(self, user: Any) -> Q:
        """Which rows an admin may see."""
        return Q()

    def get_queryset(self, request: HttpRequest) -> QuerySet[M]:
        return super().get_queryset(request).filter(self.shown_to(request.user))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def get_fields(self, request: HttpRequest, obj: M | None = None) -> list[Any]:
        return [field.name for field in self.opts.fields]

    def render_change_form(self, *args: Any, **kwargs: Any) -> HttpResponse:
        """What an agent sent is stored exactly, with characters that UTF-8 cannot carry."""
        response = super().render_change_form(*args, **kwargs)
        assert isinstance(response, TemplateResponse)
        response.content = printable(response.rendered_content)
        return response


@admin.register(Record)
class RecordAdmin(ReadOnlyAdmin[Record]):
    list_display = ["at", "actor", "action", "subject"]
    list_filter = ["action"]
    search_fields = ["actor", "subject", "=subject_id"]
    ordering = ["-at"]

    def shown_to(self, user: Any) -> Q:
        """The console lists these too, without their titles."""
        return ~Q(subject_id__in=Withheld.objects.values("pk"))
