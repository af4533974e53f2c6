from typing import cast

from django import forms
from django.http import QueryDict

from taskbay.audit.models import Record, RecordQuerySet
from taskbay.tasks.records import find_records


class AuditFilters(forms.Form):
    actor = forms.CharField(
        required=False, widget=forms.TextInput({"placeholder": "Username, or Taskbay"})
    )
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

    def records(self) -> RecordQuerySet:
        return find_records(**self.cleaned_data) if self.is_valid() else Record.objects.none()
