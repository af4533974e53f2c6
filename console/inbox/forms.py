from django import forms
from django.http import QueryDict

from console.common.local_time import LocalTimeForm, LocalTimeInput
from taskbay.accounts.models import User
from taskbay.inbox import assignments, deadlines
from taskbay.inbox.models import Absence, Subject


class AssignForm(LocalTimeForm):
    username = forms.Field(required=False)  # Assigning checks it.
    due = forms.DateTimeField(
        required=False,
        widget=LocalTimeInput({"min": "2000-01-01T00:00", "max": "2999-01-01T00:00"}),
        help_text="Optional, and in your local time. Overdue tasks come first in the inbox.",
    )

    def __init__(self, subject: Subject, data: QueryDict | None = None) -> None:
        due_at, holder = deadlines.due_at(subject), assignments.holder_of(subject)
        due_at = due_at and due_at.replace(second=0, microsecond=0)
        initial = {"username": holder and holder.username, "due": due_at}
        super().__init__(data, initial=initial, auto_id="assign-%s")

    @property
    def changes_due(self) -> bool:
        """The input has no seconds, and a post without it leaves the due time alone."""
        return "due" in self.data and self.cleaned_data["due"] != self.initial["due"]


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
