from datetime import datetime

from django import forms
from django.http import QueryDict

from console.common.local_time import LocalTimeForm, LocalTimeInput
from taskbay.accounts.models import User
from taskbay.inbox.models import Absence


class DueForm(LocalTimeForm):
    due = forms.DateTimeField(
        required=False,
        widget=LocalTimeInput({"min": "2000-01-01T00:00", "max": "2999-01-01T00:00"}),
        help_text="Optional, and in your local time. Overdue tasks come first in the inbox.",
    )

    def __init__(self, due_at: datetime | None, data: QueryDict | None = None) -> None:
        super().__init__(data, initial={"due": due_at}, auto_id="assign-%s")
        self.shown = due_at and due_at.replace(second=0, microsecond=0)

    @property
    def is_changed(self) -> bool:
        """The input has no seconds, and a post without it leaves the due time alone."""
        return "due" in self.data and self.cleaned_data["due"] != self.shown


class AwayForm(LocalTimeForm):
    until = forms.DateTimeField(
        label="Away until", widget=LocalTimeInput, help_text="In your local time."
    )
    delegate = forms.ModelChoiceField(
        User.objects.none(),
        to_field_name="username",
        required=False,
        empty_label="Nobody",
        help_text="They get only what they could act on anyway.",
    )

    def __init__(self, user: User, data: QueryDict | None = None) -> None:
        self.absence = absence = Absence.objects.current().filter(user=user).first()
        stored = {"until": absence.until, "delegate": absence.delegate} if absence else {}
        super().__init__(data, initial=stored)
        field = self.fields["delegate"]
        assert isinstance(field, forms.ModelChoiceField)
        field.queryset = User.objects.filter(is_active=True).exclude(pk=user.pk)
