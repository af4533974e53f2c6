"""The inbox's filters, as an address holds them and as a person chooses them."""

from dataclasses import asdict
from urllib.parse import urlencode

from django import forms
from django.core.exceptions import BadRequest
from django.http import QueryDict

from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.approvals.models import TOOL_LENGTH, Risk
from taskbay.inbox.filters import NOBODY, Filters, assignees_for, tools_for
from taskbay.protocol.text import revealed

_RISKS = [("", "Any risk"), *((risk.value, f"{risk.label} risk") for risk in Risk if risk)]


class FilterForm(forms.Form):
    """It takes any name, offered or not, so that a refusal tells nobody which ones exist."""

    agent = forms.UUIDField(required=False, widget=forms.Select({"aria-label": "Agent"}))
    tool = forms.CharField(
        required=False, max_length=TOOL_LENGTH, widget=forms.Select({"aria-label": "Tool"})
    )
    risk = forms.ChoiceField(
        required=False, choices=_RISKS, widget=forms.Select({"aria-label": "Risk"})
    )
    assignee = forms.CharField(
        required=False, max_length=150, widget=forms.Select({"aria-label": "Assignee"})
    )

    def offer_to(self, user: User) -> "FilterForm":
        agents = Agent.objects.readable_by(user).listed().values_list("pk", "name")
        people = [
            (each.username, "You" if each == user else str(each)) for each in assignees_for(user)
        ]
        offered: dict[str, list[tuple[str, str]]] = {
            "agent": [("", "All agents"), *((str(pk), name) for pk, name in agents)],
            "tool": [("", "Any tool"), *((name, revealed(name)) for name in tools_for(user))],
            "assignee": [("", "Any assignee"), (NOBODY, "Nobody"), *people],
        }
        for name, choices in offered.items():
            if (chosen := self.data.get(name, "")) not in dict(choices):
                choices.append((chosen, revealed(chosen)))
            self.fields[name].widget.choices = choices
            self.fields[name].widget.attrs.pop("maxlength", None)
        self.fields["agent"].widget.attrs["autofocus"] = not self.has_changed()
        return self


def is_wanted(query: QueryDict) -> bool:
    return any(name in query for name in FilterForm.base_fields)


def filters_in(query: QueryDict) -> Filters:
    if not is_wanted(query):
        return Filters()
    if not (form := FilterForm(query)).is_valid():
        raise BadRequest("The inbox has no such filter.")
    return Filters(**form.cleaned_data)


def query_of(filters: Filters) -> str:
    return urlencode({name: value for name, value in asdict(filters).items() if value})
