"""The editor of one rule, whose condition is given in fields or as CEL."""

from dataclasses import asdict
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, cast

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict

from console.approvals import rule_clauses
from console.approvals.rule_clauses import MOST_CLAUSES, TESTS, Clause
from taskbay.accounts.models import Team
from taskbay.approvals.models import MOST_PEOPLE
from taskbay.approvals.rules import conditions
from taskbay.approvals.rules.models import NAME_LENGTH, Effect, Rule
from taskbay.errors import Invalid
from taskbay.protocol.exactjson import Malformed

_DAY = timedelta(days=1)


class ClauseForm(forms.Form):
    subject = forms.CharField(
        label="Argument",
        required=False,
        max_length=200,
        widget=forms.TextInput(
            {"list": "subjects", "placeholder": "amount", "autocomplete": "off"}
        ),
    )
    test = forms.ChoiceField(choices=TESTS, initial="==")
    value = forms.CharField(required=False, max_length=conditions.MAX_LENGTH)

    def clean(self) -> None:
        """A row without an argument is left out, which is how one is removed."""
        if not self.errors and self.cleaned_data["subject"]:
            if not self.cleaned_data["value"]:
                raise ValidationError({"value": 'Enter a value. An empty text is "".'})
            try:
                str(Clause(**self.cleaned_data))
            except Malformed as error:
                raise ValidationError({"value": str(error)}) from None


ClauseForms = forms.formset_factory(
    ClauseForm, max_num=MOST_CLAUSES, absolute_max=MOST_CLAUSES, validate_max=True
)


class RuleForm(forms.Form):
    name = forms.CharField(max_length=NAME_LENGTH)
    tool = forms.CharField(
        required=False,
        max_length=conditions.MAX_LENGTH,
        widget=forms.TextInput({"list": "tools", "placeholder": "Any tool", "autocomplete": "off"}),
    )
    when = forms.CharField(
        label="Condition",
        required=False,
        widget=forms.Textarea({"rows": 3, "spellcheck": "false"}),
        help_text='CEL over tool, args, title and starter, such as tool == "refund" &&'
        " args.amount <= 50.",
    )
    then = forms.ChoiceField(choices=Effect.choices)
    team = forms.ModelChoiceField(
        Team.objects.all(), label="From", required=False, empty_label="Any team"
    )
    people = forms.TypedChoiceField(
        label="How many", coerce=int, choices=[(n, n) for n in range(1, MOST_PEOPLE + 1)]
    )
    position = forms.TypedChoiceField(label="Place in the order", coerce=int)
    last_day = forms.DateField(
        label="Last day (UTC)",
        required=False,
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        help_text="Leave it empty for a rule with no end.",
    )

    def __init__(self, rule: Rule, data: QueryDict | None = None, *, as_cel: bool = False) -> None:
        """Unbound, it shows fields if they can say the rule's condition, unless `as_cel`."""
        self.rule = rule
        clauses = None if as_cel else rule_clauses.read(rule.when)
        self.as_cel = "when" in data if data else clauses is None
        rows, tool = list(clauses or []), ""
        if rows and (rows[0].subject, rows[0].test) == ("tool", "=="):
            tool = rows.pop(0).value
        others = list(Rule.objects.filter(agent=rule.agent_id).exclude(pk=rule.pk))
        initial = {name: getattr(rule, name) for name in ("name", "when", "then", "team", "people")}
        initial |= {"position": min(rule.position, len(others)), "last_day": last_day_of(rule)}
        super().__init__(data, initial=initial | {"tool": tool}, use_required_attribute=False)
        self.clauses = ClauseForms(data, initial=None if data else [asdict(row) for row in rows])
        places = ["First", *(f"After “{each}”" for each in others)]
        cast(forms.ChoiceField, self.fields["position"]).choices = list(enumerate(places))
        # Trying a rule out needs no name, and changing the editor not even a condition.
        self.step = data.get("step", "save") if data else ""
        self.fields["name"].required = self.step == "save"

    def clean_last_day(self) -> date | None:
        day: date | None = self.cleaned_data["last_day"]
        if day and day != self.initial["last_day"]:
            if day < datetime.now(UTC).date():
                raise ValidationError("This day has passed.")
            if day.year == date.max.year:
                raise ValidationError("This is too far off. Leave it empty instead.")
        return day

    def clean(self) -> None:
        when = self.cleaned_data.get("when", "").replace("\r\n", "\n")
        try:
            when = when if self.as_cel else self._written()
            if when or self.step in ("save", "preview"):
                conditions.check(when)
        except (Invalid, Malformed) as error:
            self.add_error("when" if self.as_cel else None, str(error))
        self.cleaned_data["when"] = when

    @property
    def terms(self) -> dict[str, Any]:
        """The rule's fields, once the form is valid."""
        data = self.cleaned_data
        terms = {name: data[name] for name in ("name", "when", "then", "position")}
        asks, day = data["then"] == Effect.ASK, data["last_day"]
        # An end that was set to the minute through the API stays so, unless its day is changed.
        end = self.rule.expires_at if day == self.initial["last_day"] else day and end_of(day)
        people = {"team": data["team"], "people": data["people"]}
        return terms | {"expires_at": end} | (people if asks else {"team": None, "people": 1})

    def _written(self) -> str:
        if not self.clauses.is_valid():
            raise Invalid("Correct the conditions below.")
        tool = self.cleaned_data.get("tool")
        rows = [Clause("tool", "==", tool)] if tool else []
        rows += [Clause(**row) for row in self.clauses.cleaned_data if row.get("subject")]
        if not rows and self.step in ("save", "preview"):
            raise Invalid("Name a tool, or fill in a condition.")
        return rule_clauses.write(rows)


def end_of(day: date) -> datetime:
    return datetime.combine(day + _DAY, time.min, UTC)


def last_day_of(rule: Rule) -> date | None:
    return rule.expires_at and (rule.expires_at - timedelta.resolution).astimezone(UTC).date()
