"""No sequence of messages raises, exceeds a limit or puts an agent's markup into a page."""

from contextlib import suppress

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from a2ui import limits, messages
from a2ui.actions import Press
from a2ui.fields import Unacceptable
from a2ui.limits import Rejected
from a2ui.nodes import Button, Field, Send
from a2ui.surface import answers, layout, state
from a2ui.surface.values import FUNCTIONS
from a2ui.tree import answers as tree_answers
from a2ui.tree import layout as tree_layout
from a2ui.tree import state as tree_state
from a2ui.tree.schemas import SCHEMAS
from console.surfaces.renderer import draw
from taskbay.agents.models import Agent
from taskbay.tasks.models import Entry, Surface
from tests.a2ui.messages import at, c, call, components, data, patch

pytestmark = pytest.mark.one_profile

MARKUP = '"\'><marquee onclick="x">[a](https://example.com) ![b](https://example.com)'
strings = st.sampled_from([MARKUP, "", "\x00\ud83d", "${/a} ${not(value: 1)}", "2026-03-02", "${"])
scalars = strings | st.sampled_from([None, True, 0, -1, 2.5, 10**400])
junk = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)
paths = st.sampled_from(["/", "/a", "a", "/a/0", "/b/a", "", "/a/x", "/\ud83d", "/__proto__"])
ids = st.sampled_from(["root", "root", "a", "b", MARKUP])
bound = strings | paths.map(at)
dynamic = bound | st.builds(
    call,
    st.sampled_from([*FUNCTIONS, "formatString", "and", "regex", MARKUP]),
    value=bound | junk,
    **dict.fromkeys(["format", "currency", "other", "min", "values"], bound),
)
children = st.lists(ids, max_size=4) | st.fixed_dictionaries({"componentId": ids, "path": paths})
checks = st.lists(st.fixed_dictionaries({"condition": dynamic, "message": strings}), max_size=1)
event = st.fixed_dictionaries(
    {"name": strings, "context": st.dictionaries(strings, dynamic, max_size=2)}
)
component = st.builds(
    lambda id, kind, properties, stray: c(id, kind, **properties | stray),
    ids,
    st.sampled_from([*state._MODELS, "Icon", MARKUP]),
    st.fixed_dictionaries(
        dict.fromkeys(["text", "label", "name", "url", "description"], dynamic)
        | dict.fromkeys(["child", "trigger", "content"], ids)
        | {
            "value": paths.map(at),
            "max": st.just(5),
            "children": children,
            "checks": checks,
            "tabs": st.lists(st.fixed_dictionaries({"title": bound, "child": ids}), max_size=2),
            "options": st.lists(
                st.fixed_dictionaries({"label": bound, "value": strings}), max_size=2
            ),
            "action": st.fixed_dictionaries({"event": event}),
        }
    ),
    st.dictionaries(
        st.sampled_from(["variant", "weight", "align", "justify", "accessibility", "max", "min"]),
        junk,
        max_size=1,
    ),
)
surface_messages = st.lists(component, max_size=4).map(lambda each: components(*each)) | st.builds(
    data, junk, paths
)

actions = strings | st.fixed_dictionaries(
    {"type": st.sampled_from(["submit", "confirm", "navigate", "copy", "dismiss"])}
    | dict.fromkeys(["endpoint", "message", "text"], strings)
    | {"url": strings.map("https://example.com/{}".format)}
)
names = ["content", "label", "name", "title", "style", "variant", "placeholder", "inputType", "gap"]
lists = st.lists(strings, max_size=2)
leaf = st.builds(
    lambda properties, stray: properties | stray,
    st.fixed_dictionaries(
        dict.fromkeys(names, strings)
        | dict.fromkeys(["columns", "items", "options"], lists)
        | {
            "type": st.sampled_from([*SCHEMAS, MARKUP]),
            "rows": st.lists(lists, max_size=2),
            "action": actions,
        }
    ),
    st.dictionaries(
        st.sampled_from(["value", "max", "min", "properties", "children", "items"]),
        junk,
        max_size=1,
    ),
)
trees = (
    st.builds(lambda inside: {"type": "form", "children": inside}, st.lists(leaf, max_size=4))
    | leaf
)
steps = st.sampled_from(
    ["children[0]", "children[1]", "children", "properties", "type", "value", "items[0]"]
)
tree_messages = trees | st.builds(patch, st.lists(steps, max_size=3).map(".".join), leaf | junk)


def folded(module, held, sent):
    for each in sent:
        with suppress(Rejected):
            held = module.apply(held, messages.read(each))
    return held


def assert_inert(dialect, stored, functions=False):
    entry = Entry(position=1)
    Surface(entry=entry, dialect=dialect, state=stored)
    html = draw(entry, Agent(name="A", a2ui_functions=functions), may_operate=True).html or ""
    assert b"\x00" not in html.encode()
    page = BeautifulSoup(html, "html.parser")
    assert not page.select("marquee, img, [onclick], [style], a:not(.button), [class*=marquee]")


def presses(drawing, typed):
    posted = {each.id: [typed] for each in drawing.nodes() if isinstance(each, Field)}
    buttons = [n for n in drawing.nodes() if isinstance(n, Button) and isinstance(n.action, Send)]
    return [Press(each.id, each.action.seal, posted) for each in buttons[:2]]


@hypothesis_settings(max_examples=100)
@given(st.lists(surface_messages, min_size=1, max_size=4), st.booleans(), strings)
def test_any_surface(sent, functions, typed):
    held = folded(state, state.State(), sent)
    drawing = layout.draw(held, functions=functions)
    assert limits.size_of(held.data) <= limits.DATA_BYTES
    assert len({each.id for each in drawing.nodes()}) == len(drawing.nodes()) <= limits.DRAWN_NODES
    assert_inert("surface", {"components": held.components, "data": held.data}, functions)
    for press in presses(drawing, typed):
        with suppress(Unacceptable):
            assert "action" in answers.answer("s", held, press, functions=functions).data


@hypothesis_settings(max_examples=100)
@given(st.lists(tree_messages, min_size=1, max_size=4), strings)
def test_any_tree(sent, typed):
    held = folded(tree_state, tree_state.State({"type": "card", "children": []}), sent)
    drawing = tree_layout.draw(held)
    assert len({each.id for each in drawing.nodes()}) == len(drawing.nodes()) <= limits.COMPONENTS
    assert_inert("tree", {"root": held.root})
    for press in presses(drawing, typed):
        with suppress(Unacceptable):
            assert tree_answers.answer(held, press, thread_id="c").data["threadId"] == "c"
