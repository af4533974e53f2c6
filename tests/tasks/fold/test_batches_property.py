import itertools

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from taskbay.protocol.events import Received
from taskbay.protocol.extensions import A2UI
from taskbay.protocol.parser import read_event
from taskbay.tasks.changes import changing
from taskbay.tasks.ingest import ingest
from taskbay.tasks.models import Conversation, Source, Surface, Task
from tests.a2ui.messages import components, create, data, node, part, patch, text
from tests.tasks.events import artifact, call, message, snapshot, status, thought

pytestmark = [pytest.mark.slow, pytest.mark.one_profile]

texts = st.sampled_from(["ha", "haha", "", "done", "\ud83d", "\ude00"])
drawings = st.sampled_from(
    [
        create(),
        [create(), components(text("root", "a"))],
        data({"a": 1}),
        {"deleteSurface": {"surfaceId": "s"}},
        node("card", node("progress"), node("card")),
        patch("children[0]", None),
        patch("title", "t"),
        "nonsense",
    ]
).map(part)
parts = st.lists(drawings | texts, max_size=3) | st.lists(
    st.one_of(texts, texts, texts.map(thought), st.just(call("tool")), st.just({"raw": "AAE="})),
    max_size=2,
)
ids = st.sampled_from([None, "m1", "m2", "m3"])
states = st.sampled_from(["working"] * 6 + ["input-required", "auth-required", "completed"])
messages = st.builds(
    lambda said, id, role: message(*said, id=id, role=role),
    parts,
    ids,
    st.sampled_from(["ROLE_AGENT", "ROLE_AGENT", "ROLE_USER"]),
)
events = st.one_of(
    st.builds(
        lambda state, said, id, utterance: status(state, *said, id=id, utterance=utterance),
        states,
        parts,
        ids,
        st.sampled_from([None, "u", "u", "v"]),
    ),
    st.builds(
        lambda said, id, append, last: artifact(*said, id=id, append=append, lastChunk=last),
        parts,
        st.sampled_from("ab"),
        st.booleans(),
        st.sampled_from([None, True, False]),
    ),
    messages.map(lambda each: {"message": each}),
    st.builds(
        snapshot,
        states,
        history=st.lists(messages, max_size=4),
        artifacts=st.dictionaries(st.sampled_from("ab"), parts),
        said=st.none() | messages,
    ),
)
names = itertools.count()


def project(agent, batches):
    conversation = Conversation.objects.create(agent=agent, title="Split")
    task = Task.objects.create(conversation=conversation, agent=agent, remote_id=str(next(names)))
    for batch in batches:
        received = [Received(read_event(event), ascii(event)) for event in batch]
        with changing(conversation.pk) as change:
            ingest(change, change.lock_task(task.pk), received, Source.POLL)
    task.refresh_from_db()
    fields = ("position", "within", "kind", "place", "key", "name", "turn", "size", "streaming")
    surfaces = Surface.objects.filter(conversation=conversation).order_by("entry__position")
    return {
        "task": (task.state, task.turn, task.memory, task.question and task.question.position),
        "ledger": list(task.events.order_by("number").values_list("number", "digest")),
        "surfaces": list(
            surfaces.values_list("entry__position", "current", "state", "in_list", "reasons")
        ),
        "entries": [
            [*(getattr(entry, name) for name in fields), entry.draws, entry.content]
            for entry in task.entries.with_content()
        ],
    }


@hypothesis_settings(max_examples=150)
@given(st.lists(st.lists(events, min_size=1, max_size=4), min_size=1, max_size=6))
def test_any_split_into_batches_gives_the_same_projection(agent, batches):
    agent.declared_extensions = [A2UI[0]]
    sequence = [event for batch in batches for event in batch]
    expected = project(agent, [sequence])
    assert project(agent, batches) == expected
    assert project(agent, [[event] for event in sequence]) == expected
