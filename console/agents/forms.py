from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from django import forms

from console.agents.trust_forms import CaForm, CardKeysForm, ClientCertificateForm
from taskbay.accounts.models import Role, Team, User
from taskbay.agents import certificates, registry, trust
from taskbay.agents.credentials import set_credentials
from taskbay.agents.models import Agent, AuthScheme, Level
from taskbay.agents.secret_forms import SecretForm
from taskbay.approvals.models import LONGEST_WAIT_SECONDS, MOST_PEOPLE
from taskbay.errors import Invalid
from taskbay.protocol.connectors import CONNECTORS
from taskbay.protocol.dialects import Dialect
from taskbay.protocol.extensions import A2UI, APPROVAL, FORM, SKILL_ROUTING
from taskbay.protocol.oauth2 import OAuthClient
from taskbay.stale_forms import KeepsUntouched


class CredentialsForm(SecretForm, KeepsUntouched, forms.Form):
    secret_goes_with = "scheme", "header", "token_url", "client_id"

    scheme = forms.ChoiceField(label="Credentials", choices=AuthScheme.choices, required=False)
    secret = forms.CharField(
        label="Token, key or client secret",
        required=False,
        # It is never sent back, so the browser keeps the field itself across swaps.
        widget=forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": True}),
        help_text="Stored encrypted, and never shown again.",
    )
    header = forms.CharField(
        label="Header",
        required=False,
        help_text="If empty: where the card asks, or else X-API-Key.",
    )
    token_url = forms.CharField(
        label="Token URL",
        required=False,
        widget=forms.TextInput({"inputmode": "url", "spellcheck": "false"}),
        help_text="The client secret, entered above, goes only here.",
    )
    client_id = forms.CharField(label="Client ID", required=False)
    scope = forms.CharField(
        label="Scopes", required=False, help_text="Optional. Separated by spaces."
    )
    audience = forms.CharField(required=False, help_text="Optional. Some servers ask for one.")

    def clean(self) -> None:
        scheme, secret, header, client = self.credentials
        if scheme and not secret:
            self.add_error("secret", "Enter the token, key or client secret.")
            return
        try:
            set_credentials(Agent(), scheme, secret, header, client)
        except Invalid as refusal:
            self.add_error(None, str(refusal))

    @property
    def credentials(self) -> tuple[str, str, str, OAuthClient]:
        names = ("scheme", "secret", "header", "token_url", "client_id", "scope", "audience")
        scheme, secret, header, *client = (self.cleaned_data.get(name, "") for name in names)
        return scheme, secret, header if scheme == AuthScheme.API_KEY else "", OAuthClient(*client)


class ConnectForm(CredentialsForm, CaForm, ClientCertificateForm, CardKeysForm):
    """Validating it reads the card into `agent`, which is not saved."""

    url = forms.CharField(
        label="Agent URL",
        widget=forms.TextInput(
            {"placeholder": "https://agent.example.com", "inputmode": "url", "spellcheck": "false"}
        ),
        help_text="An A2A agent or its card, a LangGraph server, or an AG-UI endpoint.",
    )
    protocol = forms.ChoiceField(
        choices={"": "Work it out", **{name: each.label for name, each in CONNECTORS.items()}},
        required=False,
        help_text="Choose AG-UI yourself: only a run would show that an endpoint speaks it.",
    )
    assistant = forms.CharField(required=False)
    name = forms.CharField(label="Name in Taskbay", max_length=200, required=False)
    dialect = forms.ChoiceField(
        label="Interface", choices=[(each.value, each.value) for each in Dialect], required=False
    )
    trusted_origin = forms.CharField(required=False)
    reviewed_url = forms.CharField(required=False)
    identify = forms.BooleanField(label="Tell the agent who sent each message", required=False)

    agent: Agent
    named_origin = ""
    assistants: dict[str, str] = {}

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        data = self.cleaned_data
        self.agent = agent = Agent(name=data["name"], protocol=data["protocol"])
        set_credentials(agent, *self.credentials)
        with self._checking("ca"):
            certificates.set_ca(agent, data["ca"])
        with self._checking("client_certificate"):
            certificates.set_client_certificate(agent, *self.client)
        with self._checking("card_keys"):
            trust.set_card_keys(agent, data["card_keys"])
        if not self.errors:
            with self._checking("url"):
                self._inspect(data["url"], data["assistant"])
        if self.errors:
            return
        if data["dialect"] in self.dialects and data["dialect"] != agent.interface.dialect:
            agent.dialect = data["dialect"]
        self.named_origin = registry.named_origin(agent)
        if data["trusted_origin"] == self.named_origin:
            registry.trust_named_origin(agent)
        registry.read_extended_card(agent)

    @contextmanager
    def _checking(self, field: str) -> Iterator[None]:
        try:
            yield
        except Invalid as refusal:
            self.add_error(field, str(refusal))

    @property
    def shows_trust(self) -> bool:
        """Its fold is open once it is in use, or an error points there."""
        names = "ca", "client_certificate", "client_key", "card_keys", "identify"
        return any(map(self.data.get, names)) or "trust settings" in str(self.errors.get("url"))

    def _inspect(self, url: str, assistant: str) -> None:
        """The first of several assistants is shown until another is chosen."""
        try:
            registry.inspect(self.agent, url)
        except registry.Ambiguous as several:
            self.assistants = several.choices
            first = next(iter(self.assistants))
            registry.inspect(self.agent, url, assistant if assistant in self.assistants else first)

    @property
    def dialects(self) -> list[Dialect]:
        return list(dict.fromkeys(each.dialect for each in self.agent.card.interfaces))

    @property
    def is_reviewed(self) -> bool:
        """Whether the card and the origin are still those that the admin was shown."""
        same_card: bool = self.cleaned_data["reviewed_url"] == self.agent.card_url
        return same_card and self.cleaned_data["trusted_origin"] in ("", self.named_origin)


class RegisterForm(forms.Form):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"placeholder": "Nightly build"}))
    extensions = forms.MultipleChoiceField(
        label="Besides text, data and files, it sends",
        required=False,
        choices={
            APPROVAL: "Approval requests",
            FORM: "Forms",
            A2UI[0]: "A2UI surfaces or component trees",
        },
    )


class OverlapForm(forms.Form):
    overlap = forms.TypedChoiceField(
        label="The old token stops working",
        coerce=int,
        required=False,
        choices={
            0: "At once",
            3600: "In an hour",
            24 * 3600: "In a day",
            7 * 24 * 3600: "In a week",
            30 * 24 * 3600: "In 30 days",
        },
    )


class MinutesField(forms.FloatField):
    """Seconds, which are shown and typed as minutes."""

    def prepare_value(self, value: Any) -> Any:
        return f"{value / 60:.8g}" if isinstance(value, int) else value

    def clean(self, value: Any) -> int | None:
        if (minutes := super().clean(value)) is None:
            return None
        if minutes <= 0:
            raise forms.ValidationError("The wait must be longer than that.")
        return max(round(minutes * 60), 1)


class PolicyForm(KeepsUntouched, forms.Form):
    team = forms.ModelChoiceField(
        Team.objects.all(),
        label="Who may decide",
        required=False,
        empty_label="Anyone who may operate the agent",
    )
    people = forms.TypedChoiceField(
        label="How many must agree", coerce=int, choices=[(n, n) for n in range(1, MOST_PEOPLE + 1)]
    )
    bar_starter = forms.BooleanField(
        label="Bar whoever started the task", required=False, help_text="They can still cancel it."
    )
    every_reply = forms.BooleanField(
        label="Approve every reply",
        required=False,
        help_text="Each reply to the agent's questions needs approval too. Use this if it asks"
        " for permission in a way that Taskbay does not recognise.",
    )
    escalate_to = forms.ModelChoiceField(
        Team.objects.all(),
        label="Escalate to",
        required=False,
        empty_label="Nobody",
        help_text="Its members are told of a question or an approval that waits too long.",
    )
    escalate_after_seconds = MinutesField(
        label="After this many minutes", required=False, max_value=LONGEST_WAIT_SECONDS // 60
    )

    def clean(self) -> None:
        if not self.cleaned_data.get("escalate_to"):
            self.cleaned_data["escalate_after_seconds"] = None
        elif self.cleaned_data.get("escalate_after_seconds", 0) is None:
            self.add_error("escalate_after_seconds", "Say how long the wait may be.")


class GrantForm(forms.Form):
    holder = forms.ChoiceField(label="Person or team")
    level = forms.ChoiceField(choices=Level.choices, initial=Level.OPERATE)
    skill = forms.ChoiceField(label="Skill", required=False)

    def __init__(self, agent: Agent, data: Any = None) -> None:
        super().__init__(data)
        teams = {f"team:{team.pk}": team for team in Team.objects.all()}
        people = User.objects.filter(is_active=True).exclude(role=Role.ADMIN)
        users = {f"user:{user.pk}": user for user in people}
        self.holders: dict[str, User | Team] = {**teams, **users}
        groups = {
            "Teams": [(key, team.name) for key, team in teams.items()],
            "People": [(key, f"{user.username} ({user.role})") for key, user in users.items()],
        }
        self._offer("holder", [("", "Choose…"), *(each for each in groups.items() if each[1])])
        self.skills = agent.card.skills if agent.advertises(SKILL_ROUTING) else ()
        self._offer("skill", [("", "Whole agent"), *((s.id, s.name) for s in self.skills)])

    def clean_holder(self) -> User | Team:
        return self.holders[self.cleaned_data["holder"]]

    def _offer(self, name: str, choices: list[tuple[str, Any]]) -> None:
        cast(forms.ChoiceField, self.fields[name]).choices = choices
