"""Reading pages, and rows for them to list."""

import uuid

from bs4 import BeautifulSoup

from taskbay.audit.models import Record
from taskbay.protocol.events import State
from taskbay.tasks.models import Conversation, Task


def main_of(response):
    assert response.status_code == 200
    return BeautifulSoup(response.content, "html.parser").main


def words(element):
    return " ".join(element.text.split())


def titles(response):
    return [link.text for link in main_of(response).select(".row-link")]


def fields_of(response, selector="form:has([name=shown])"):
    """What a browser would post for that form, untouched."""
    fields = {}
    for each in (
        BeautifulSoup(response.content, "html.parser").select_one(selector).select("[name]")
    ):
        if each.name == "select":
            chosen = each.select("[selected]") or (
                [] if "multiple" in each.attrs else [each.option]
            )
            values = [option["value"] for option in chosen]
        elif each.get("type") in ("checkbox", "radio"):
            values = [each.get("value", "on")] if "checked" in each.attrs else []
        else:
            values = [] if each.get("type") == "submit" else [each.get("value", each.text)]
        fields.setdefault(each["name"], []).extend(values)
    return fields


def last_record():
    record = Record.objects.latest("pk")
    return record.actor, record.action, record.subject


def add_task(agent, title, state=State.WORKING, *, conversation=None, started_by=None, **fields):
    conversation = conversation or Conversation.objects.create(
        agent=agent, title=title, started_by=started_by
    )
    return Task.objects.create(
        agent=agent,
        conversation=conversation,
        title=title,
        state=state,
        started_by=started_by,
        **{"remote_id": str(uuid.uuid4())} | fields,
    )
