"""The places that the command palette offers for what a person has typed."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.urls import reverse

from console.context import SECTIONS
from console.help import search as help_search
from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.tasks.models import Conversation

EACH_KIND = 6
HELP_SECTIONS = 4
# Older conversations are found by search, which the palette always offers.
LATEST_CONVERSATIONS = 300


@dataclass(frozen=True, slots=True)
class Choice:
    icon: str
    label: str
    url: str
    hint: str = ""


def choices(user: User, query: str) -> list[Choice]:
    words = query.casefold().split()

    def matching(offered: Iterable[Choice]) -> Iterator[Choice]:
        found = (c for c in offered if all(w in f"{c.label} {c.hint}".casefold() for w in words))
        return itertools.islice(found, EACH_KIND)

    found = [*matching(_places(user)), *matching(_agents(user)), *matching(_conversations(user))]
    if words:
        search = reverse("search", query={"q": query})
        found += [*_help(query), Choice("search", f"Search for “{query}”", search)]
    return found


def _places(user: User) -> Iterator[Choice]:
    for section in SECTIONS:
        if user.is_admin or not section.for_admins:
            yield Choice(section.icon, section.label, reverse(section.route))
    yield Choice("settings", "Settings", reverse("settings"), "Password and theme")
    yield Choice("key-round", "API tokens", reverse("token_settings"), "Settings")
    if user.is_admin:
        yield Choice("plus", "Connect an agent", reverse("connect_agent"))
        yield Choice("shield", "Admin", reverse("admin:index"), "Users and teams")


def _agents(user: User) -> Iterator[Choice]:
    callable_ = Agent.objects.operable_by(user).filter(enabled=True).exclude(card_url="")
    for pk, name in callable_.values_list("pk", "name"):
        yield Choice("square-pen", name, reverse("new_conversation", args=[pk]), "New conversation")
    for pk, name in Agent.objects.readable_by(user).listed().values_list("pk", "name"):
        yield Choice("bot", name, reverse("agent", args=[pk]), "Agent")


def _conversations(user: User) -> Iterator[Choice]:
    latest = Conversation.objects.readable_by(user).order_by("-updated_at", "-id")
    for pk, title, agent in latest.values_list("pk", "title", "agent__name")[:LATEST_CONVERSATIONS]:
        yield Choice("messages-square", title, reverse("conversation", args=[pk]), agent)


def _help(query: str) -> Iterator[Choice]:
    for section in help_search.find(query)[:HELP_SECTIONS]:
        hint = f"Help · {section.page.title}" if section.anchor else "Help"
        yield Choice("circle-question-mark", section.heading, section.url, hint)
