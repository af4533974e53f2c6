from datetime import UTC, datetime, time
from typing import cast

from django import forms
from django.db.models import Q, QuerySet
from django.http import QueryDict

from taskbay.audit.models import Record


class AuditFilters(forms.Form):
    actor = forms.CharField(required=False, label="Username")
    action = forms.ChoiceField(
        required=False, error_messages={"invalid_choice": "No such action is on record."}
    )
    subject = forms.CharField(required=False, label="Subject or its id")
    since = forms.DateField(
        required=False, label="From (UTC)", widget=forms.DateInput({"type": "date"})
    )
    until = forms.DateField(
        required=False, label="To (UTC)", widget=forms.DateInput({"type": "date"})
    )

    def __init__(self, query: QueryDict) -> None:
        super().__init__(query)
        actions = Record.objects.order_by("action").values_list("action", flat=True).distinct()
        choices = [("", "Any action"), *((action, action) for action in actions)]
        cast(forms.ChoiceField, self.fields["action"]).choices = choices

    def records(self) -> QuerySet[Record]:
        if not self.is_valid():
            return Record.objects.none()
        data = self.cleaned_data
        since, until, subject = data["since"], data["until"], data["subject"]
        wanted = {
            "actor__iexact": data["actor"],
            "action": data["action"],
            "at__gte": since and datetime.combine(since, time.min, UTC),
            "at__lte": until and datetime.combine(until, time.max, UTC),
        }
        about = Q(subject__icontains=subject) | Q(subject_id=subject) if subject else Q()
        return Record.objects.filter(
            about, **{key: value for key, value in wanted.items() if value}
        )
