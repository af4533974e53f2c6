"""Reading a run's events, and the order that every run must keep."""

import json
import re
import uuid
from decimal import Decimal

TERMINAL = ("RUN_FINISHED", "RUN_ERROR")


def run_input(text="Hello", **fields):
    messages = [{"id": "u1", "role": "user", "content": text}]
    return {
        "threadId": str(uuid.uuid4()),
        "runId": str(uuid.uuid4()),
        "messages": messages,
    } | fields


def path_of(agent):
    return f"/api/agents/{agent['id']}/ag-ui"


def post(api, agent, body):
    response = api.post(path_of(agent), content=json.dumps(body))
    assert response.status_code == 200, response.text
    assert response.headers["Content-Type"] == "text/event-stream"
    return Run.parse(response.text)


class Run(list):
    """Events, checked for their order."""

    @classmethod
    def parse(cls, stream):
        lines = re.findall(r"^data: (.*)$", stream, re.MULTILINE)
        return cls(json.loads(line, parse_float=Decimal) for line in lines)

    def __init__(self, events):
        super().__init__(events)
        types = [event["type"] for event in self]
        assert [each for each in types if each.startswith("RUN_")] == ["RUN_STARTED", types[-1]]
        assert types[0] == "RUN_STARTED"
        assert types[-1] in TERMINAL
        assert "STATE_SNAPSHOT" in types
        texts, unended = {}, set()
        for event in self:
            match event:
                case {"type": "TEXT_MESSAGE_START", "messageId": name}:
                    assert name not in texts
                    texts[name] = ""
                    unended.add(name)
                case {"type": "TEXT_MESSAGE_CONTENT", "messageId": name, "delta": delta}:
                    assert name in unended
                    assert delta.encode()
                    texts[name] += delta
                case {"type": "TEXT_MESSAGE_END", "messageId": name}:
                    unended.remove(name)
        assert not unended
        self.texts = list(texts.values())
        for event in self:
            if event["type"] == "MESSAGES_SNAPSHOT":
                restated = {each["id"]: each.get("content") for each in event["messages"]}
                assert all(restated[name].endswith(text) for name, text in texts.items())

    @property
    def ending(self):
        """The outcome's type, or the error's code."""
        return self[-1].get("code") or self[-1]["outcome"]["type"]

    @property
    def interrupt(self):
        (interrupt,) = self[-1]["outcome"]["interrupts"]
        return interrupt

    @property
    def deltas(self):
        return [event["delta"] for event in self if "delta" in event]

    @property
    def snapshots(self):
        return [event["snapshot"] for event in self if "snapshot" in event]

    @property
    def states(self):
        return [each["state"].removeprefix("TASK_STATE_").lower() for each in self.snapshots]

    def custom(self, name):
        return [event["value"] for event in self if event.get("name") == name]

    def resume(self, payload=None, status="resolved"):
        return [{"interruptId": self.interrupt["id"], "status": status, "payload": payload}]
