import pytest

from a2ui import limits
from a2ui.actions import Changed, Press
from a2ui.fields import Unacceptable
from a2ui.limits import Rejected
from a2ui.nodes import MASK, Navigate
from a2ui.tree.answers import answer
from a2ui.tree.layout import draw
from a2ui.tree.links import link_to
from a2ui.tree.registry import register_component
from tests.a2ui.messages import node, patch, placeholders, press, texts, tree_of


def words(content):
    return node("text", content=content)


TREE = node("card", words("a"), node("container", words("b"), words("c")), title="T")


def test_properties_may_be_inline_or_nested():
    nested = {"type": "text", "properties": {"content": "a", "style": "heading"}, "children": []}
    assert draw(tree_of(nested)) == draw(tree_of(node("text", content="a", style="heading")))


@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        ("children[0]", words("x"), "xbc"),
        ("children[1].children[1]", words("x"), "abx"),
        ("children[1].children[1].content", "x", "abx"),
        ("children[0].properties.content", "x", "xbc"),
        ("children[0].properties", {"content": "x"}, "xbc"),
        ("children[2]", words("x"), "abcx"),
        ("children[1].children[0]", None, "ac"),
        ("children[1].children", [words("x")], "ax"),
        ("", words("x"), "x"),
    ],
)
def test_a_patch_changes_what_its_path_names(path, value, expected):
    assert "".join(texts(draw(tree_of(TREE, patch(path, value))))) == expected


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        (patch("children[3]", words("x")), "leads nowhere"),
        (patch("children[2].content", "x"), "leads nowhere"),
        (patch("children[-1]", words("x")), "not of the form"),
        (patch("title[0]", "x"), "leads nowhere"),
        (patch("children[0].__proto__", {}), "__proto__"),
        (patch("children[0]", "x"), "must be an object"),
        (patch("children[0]", node("progress", value="high")), "progress is invalid at “value”"),
        (patch("children[0].content", None), "'content' is a required property"),
        (patch("children[0].content", "x" * 5001), "5,000 characters"),
        (patch("children[0]", node("select", name="n", options=["o"] * 51)), "50 options"),
        (patch("children[1].children", [words("x")] * 198), "200 components"),
        (patch(5, words("x")), "needs a path"),
        ({"update": {"path": "title"}}, "needs a value"),
    ],
)
def test_a_bad_patch_is_rejected_with_its_reason(sent, reason):
    with pytest.raises(Rejected, match=reason):
        tree_of(TREE, sent)


def test_patches_cannot_nest_a_tree_past_the_limit():
    deeper = [patch(".".join(["children[0]"] * n), node("card")) for n in range(1, 21)]
    assert len(draw(tree_of(node("card"), *deeper[:19])).nodes()) == 20
    with pytest.raises(Rejected, match="20 levels"):
        tree_of(node("card"), *deeper)


def test_a_huge_table_is_cut_with_a_notice():
    drawing = draw(tree_of(node("table", columns=["a", "b"], rows=[[1, 2]] * 9000)))
    assert len(drawing.root.rows) == limits.DRAWN_CELLS // 2 - 1
    assert drawing.notices == ("Only 5,000 table cells and list items are drawn.",)


def test_an_unregistered_type_is_a_placeholder_without_its_children():
    drawing = draw(tree_of(node("card", node("iframe", words("inside")), words("beside"))))
    assert placeholders(drawing) == ["Component type “iframe” not registered"]
    assert texts(drawing) == ["beside"]


def test_an_invalid_component_is_a_placeholder_that_says_why():
    drawing = draw(tree_of(node("card", node("table", columns=["a"], rows=[5]), words("beside"))))
    assert placeholders(drawing) == ["The table is invalid at “rows.0”: 5 is not of type 'array'."]
    assert texts(drawing) == ["beside"]


def test_a_built_in_component_cannot_be_replaced():
    with pytest.raises(ValueError, match="already registered"):
        register_component("button", {"type": "object"}, "mine.html")


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("https://Example.com/a?b#c", Navigate("https://example.com/a?b#c", "example.com")),
        (
            "https://bücher.example",
            Navigate("https://xn--bcher-kva.example", "xn--bcher-kva.example"),
        ),
        ("http://grafana:3000/d", Navigate("http://grafana:3000/d", "grafana:3000")),
        ("http://example.com", None),
        ("http://grafana.example.com", None),
        ("http://example.com\\@grafana", None),
        ("https://good.example@other.example", None),
        ("https://good.example\\.other.example", None),
        ("javascript://grafana/%0aalert(1)", None),
        ("data:text/html,x", None),
        ("//example.com", None),
        ("/admin/", None),
        ("https:example.com", None),
        ("https://example.com/\ud800", None),
    ],
)
def test_a_link_is_https_or_goes_to_a_listed_host(url, link):
    assert link_to(url, ["Grafana"]) == link


def submit(label, **params):
    action = {"type": "submit", "endpoint": "resume", "params": params}
    return node("button", label=label, action=action)


FORMS = node(
    "card",
    node("input", name="note", label="Note"),
    node(
        "form",
        node("select", name="size", label="Size", options=[{"value": 2}, "x y"]),
        node("input", name="count", label="Count", inputType="number", required=True),
        {"type": "input", "properties": {"name": "token", "label": "Token", "type": "password"}},
        submit("Go", threadId="mine"),
    ),
    node("button", label="Skip", action="skip"),
    node("button", label="Off", action="off", disabled=True),
)


def pressed(label, **values):
    state = tree_of(FORMS)
    given = press(draw(state), label, **values)
    given = Press(given.button, given.seal, {**given.posted, "admin": ["true"]})
    return answer(state, given, thread_id="context")


def test_a_submit_sends_the_declared_fields_of_its_own_form():
    result = pressed("Go", Size="2", Count="3", Token="hunter2", Note="elsewhere")
    assert result.data == {
        "action": "resume",
        "params": {"threadId": "mine"},
        "values": {"size": 2, "count": 3, "token": "hunter2"},
        "threadId": "context",
    }
    assert result.shown["values"]["token"] == MASK
    assert "hunter2" not in repr(result.state)


def test_a_button_outside_a_form_sends_the_fields_outside_it():
    assert pressed("Skip", Note="later", Count="").data["values"] == {"note": "later"}


def test_only_offered_options_are_sent_and_required_fields_are_needed():
    with pytest.raises(Unacceptable) as raised:
        pressed("Go", Size="3", Count="")
    assert list(raised.value.errors.values()) == [
        "Choose from the options that are offered.",
        "This field is required.",
    ]


def test_a_disabled_button_sends_nothing():
    with pytest.raises(Changed):
        pressed("Off")


def test_only_a_change_to_the_button_itself_stops_a_press():
    tree = node("card", submit("Go", to="staging"), node("progress", value=1))
    seen = press(draw(tree_of(tree)), "Go")
    moved = tree_of(tree, patch("children[1].value", 2))
    assert answer(moved, seen, thread_id="").data["params"] == {"to": "staging"}
    with pytest.raises(Changed):
        answer(tree_of(tree, patch("children[0].action.params.to", "live")), seen, thread_id="")
