"""Events to fold, and the projection that comes of them."""

import json

from taskbay.protocol.parser import read_batch
from taskbay.protocol.parts import text_of
from taskbay.tasks import webhook
from taskbay.tasks.models import Kind, Place, Task


def message(*parts, id=None, role="ROLE_AGENT"):
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    return {"role": role, "parts": parts} | ({"messageId": id} if id else {})


def status(state, *parts, id=None, utterance=None, task="t"):
    reported = {"state": state} | ({"message": message(*parts, id=id)} if parts else {})
    metadata = {"adk_event_id": utterance} if utterance else {}
    return {"statusUpdate": {"taskId": task, "status": reported, "metadata": metadata}}


def artifact(*parts, id="a", task="t", **flags):
    content = {"artifactId": id, "parts": message(*parts)["parts"]}
    return {"artifactUpdate": {"taskId": task, "artifact": content, **flags}}


def snapshot(state, *, history=(), artifacts=None, said=None, task="t"):
    listed = [
        {"artifactId": name, "parts": message(*parts)["parts"]}
        for name, parts in (artifacts or {}).items()
    ]
    reported = {"state": state, "message": said}
    return {"task": {"id": task, "status": reported, "history": history, "artifacts": listed}}


def thought(text):
    return {"text": text, "metadata": {"adk_thought": True}}


def call(name):
    return {"data": {"name": name, "id": "1"}, "metadata": {"adk_type": "function_call"}}


def report(agent, *events):
    """Post a batch, and return its first task."""
    answer = webhook.receive(agent, read_batch(json.dumps(events)))
    return Task.objects.get(pk=answer["tasks"][0]["id"]) if answer["tasks"] else None


def shown(task, place=Place.MAIN):
    """The text of each message and artifact in one place."""
    entries = task.entries.filter(place=place, kind__in=[Kind.MESSAGE, Kind.ARTIFACT])
    return [text_of(entry.content) for entry in entries]
