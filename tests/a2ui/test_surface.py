from itertools import pairwise

import pytest

from a2ui import limits, messages
from a2ui.icons import ICONS, icon_named
from a2ui.limits import Rejected
from a2ui.nodes import MASK, Input
from a2ui.surface import values
from a2ui.surface.layout import TOO_LARGE
from console.templatetags.ui import icon
from tests.a2ui.messages import (
    at,
    button,
    c,
    call,
    column,
    components,
    create,
    data,
    drawn,
    placeholders,
    surface_of,
    text,
    texts,
)


def test_the_official_examples_need_no_placeholder_but_for_media(official_examples):
    examples = official_examples
    assert len(examples) == 36
    for name, sent in examples.items():
        drawing = drawn(*sent, functions=True)
        assert (bool(drawing.root), drawing.notices) == (True, ()), name
        assert [each for each in placeholders(drawing) if " not loaded" not in each] == [], name


def test_by_default_no_function_is_called(monkeypatch, official_examples):
    called = []
    for name in values.FUNCTIONS:
        monkeypatch.setitem(values.FUNCTIONS, name, called.append)
    monkeypatch.setattr(values.ExpressionParser, "parse", lambda *args: called.append(args) or [])
    for sent in official_examples.values():
        drawn(*sent)
    assert called == []
    drawn(*official_examples["05_product-card"], functions=True)
    assert called


@pytest.mark.parametrize(
    ("value", "plain", "formatted"),
    [
        (call("formatCurrency", value=at("/n"), currency="USD"), "1234.5", "$1,234.50"),
        (call("formatNumber", value=at("/n"), decimals=2), "1234.5", "1,234.50"),
        (call("pluralize", value=1, one="file", other="files"), "1", "file"),
        (
            call("formatDate", value="2026-03-02T19:05:00Z", format="MMM d 'at' h:mm a"),
            "2026-03-02T19:05:00Z",
            "Mar 2 at 7:05 PM",
        ),
        (call("formatString", value="${/n} km"), None, "1234.5 km"),
        (call("formatString", value="${regex(value: 'a', pattern: 'a')}"), None, None),
        (call("regex", value="a", pattern="a"), None, None),
        (call("openUrl", url="https://example.com"), None, None),
        (call("formatNumber", value=1, decimals=10**9), "1", None),
        (call("formatString", value=at("/loop")), None, None),
    ],
)
def test_a_call_shows_its_plain_value_its_result_or_a_placeholder(value, plain, formatted):
    model = {"n": 1234.5, "loop": "${formatString(value: ${/loop})}"}
    for functions, expected in (False, plain), (True, formatted):
        drawing = drawn(components(text("root", value)), data(model), functions=functions)
        assert texts(drawing) == ([expected] if expected else [])
        assert len(placeholders(drawing)) == (0 if expected else 1)


def test_a_button_that_opens_a_url_is_a_placeholder():
    action = {"functionCall": call("openUrl", url="https://example.com")}
    sent = components(c("root", "Button", child="t", action=action), text("t", "Docs"))
    assert placeholders(drawn(sent, functions=True)) == [
        "Button “Docs” calls a function, which is not run"
    ]


def test_templates_nest_and_mix_relative_and_absolute_paths():
    sent = components(
        c("root", "List", children={"componentId": "team", "path": "/teams"}),
        c("team", "Row", children={"componentId": "person", "path": "people"}),
        c("person", "Row", children=["name", "unit"]),
        text("name", at("name")),
        text("unit", at("/unit")),
    )
    teams = [{"people": [{"name": "a"}, {"name": 1234567890123456789}]}, {"people": [{}]}]
    drawing = drawn(sent, data({"teams": teams, "unit": "u"}))
    assert texts(drawing) == ["a", "u", "1234567890123456789", "u", "", "u"]


def test_a_template_over_a_huge_list_is_cut_with_a_notice():
    sent = components(
        c("root", "List", children={"componentId": "t", "path": "/all"}), text("t", "x")
    )
    drawing = drawn(sent, data({"all": [0] * 30_000}))
    assert len(drawing.nodes()) == limits.DRAWN_NODES
    assert drawing.notices == (TOO_LARGE,)


def test_children_that_repeat_each_other_are_cut_with_a_notice():
    levels = [c(f"n{i}", "Row", children=[f"n{i + 1}"] * 9) for i in range(15)]
    drawing = drawn(components(c("root", "Card", child="n0"), *levels, text("n15", "x" * 5000)))
    assert sum(map(len, texts(drawing))) <= limits.DRAWN_CHARACTERS
    assert drawing.notices == (TOO_LARGE,)


def test_a_cycle_is_drawn_once():
    drawing = drawn(components(c("root", "Column", children=["t", "root"]), text("t", "x")))
    assert texts(drawing) == ["x"]
    assert drawing.notices == ("The component “root” contains itself.",)


@pytest.mark.parametrize(("depth", "shown"), [(20, ["x"]), (21, [])])
def test_nesting_stops_at_twenty(depth, shown):
    names = ["root", *map(str, range(depth - 1))]
    cards = [c(name, "Card", child=child) for name, child in pairwise(names)]
    drawing = drawn(components(*cards, text(names[-1], "x")))
    assert texts(drawing) == shown
    assert bool(drawing.notices) == (not shown)


def picker(count):
    options = [{"label": str(i), "value": str(i)} for i in range(count)]
    return components(c("root", "ChoicePicker", options=options, value=[]))


@pytest.mark.parametrize(
    ("make", "most", "reason"),
    [
        (lambda n: components(*(text(str(i), "") for i in range(n))), 200, "200 components"),
        (lambda n: components(text("root", "é" * n)), 5000, "5,000 characters"),
        (picker, 50, "50 options"),
        (lambda n: data({"a": "x" * n}), 64 * 1024 - len('{"a":""}'), "64 KB"),
    ],
)
def test_each_limit_is_exact(make, most, reason):
    assert surface_of(make(most)) != surface_of()
    with pytest.raises(Rejected, match=reason):
        surface_of(make(most + 1))


def test_limits_count_what_earlier_messages_left():
    with pytest.raises(Rejected, match="200 components"):
        surface_of(*(components(text(str(i), "")) for i in range(201)))
    with pytest.raises(Rejected, match="64 KB"):
        surface_of(data("x" * 40_000, "/a"), data("x" * 40_000, "/b"))


def test_a_bound_text_is_cut_at_the_limit():
    drawing = drawn(components(text("root", at("/a"))), data("x" * 6000, "/a"))
    assert len(texts(drawing)[0]) == 5000
    assert drawing.notices == ("A text was cut at 5,000 characters.",)


@pytest.mark.parametrize("name", ["__proto__", "constructor", "prototype"])
def test_pointers_to_prototypes_are_rejected(name):
    template = c("root", "List", children={"componentId": "t", "path": name})
    for sent in data(1, f"/a/{name}"), components(text("t", at(f"/{name}"))), components(template):
        with pytest.raises(Rejected, match=name):
            surface_of(sent)


@pytest.mark.parametrize(
    "sent",
    [
        "text",
        {},
        create() | data(1),
        {"createSurface": []},
        {"updateComponents": {"components": []}},
        components({"id": "root"}),
        components(c("root", "Text")),
        components(c("root", "Row", children="t")),
        data(5),
        data(1, "/a/99999999"),
    ],
)
def test_a_malformed_message_is_rejected(sent):
    with pytest.raises(Rejected):
        surface_of(sent)


def test_another_version_is_rejected():
    with pytest.raises(Rejected, match=r"v0\.8"):
        messages.read(create() | {"version": "v0.8"}).check_version()


def test_another_catalog_gets_a_notice():
    drawing = drawn(create(catalogId="urn:mine"), components(text("root", "x")))
    assert drawing.root is None
    assert drawing.notices == ("Catalog not rendered: urn:mine is not the Basic Catalog.",)


def test_what_is_not_drawn_is_labelled():
    sent = column(
        c("a", "Image", url="https://example.com/a.png", description="A cat"),
        c("b", "Video", url="https://example.com/a.mp4"),
        c("c", "Chart"),
        c("d", "Icon", name={"svgPath": "M0 0"}),
        c("e", "Card", child="missing"),
    )
    assert placeholders(drawn(sent)) == [
        "Image not loaded: A cat",
        "Video not loaded",
        "Component type “Chart” not supported",
        "Icon not drawn",
        "Component “missing” not sent",
    ]


def test_what_an_obscured_field_holds_is_drawn_nowhere():
    field = c("f", "TextField", label="Token", variant="obscured", value=at("/token"))
    sent = column(field, text("t", at("/token")), *button("go", "Go", {"t": at("/token")}))
    drawing = drawn(sent, data({"token": "hunter2"}))
    assert texts(drawing) == [MASK]
    assert [each.value for each in drawing.nodes() if isinstance(each, Input)] == [""]
    assert "hunter2" not in repr(drawing)


def test_every_icon_exists():
    assert all("<svg" in icon(name) for name in ICONS.values())


def test_every_icon_of_the_catalog_is_known(official_schema):
    name = official_schema("catalog")["components"]["Icon"]["allOf"][2]["properties"]["name"]
    assert [each for each in name["oneOf"][0]["enum"] if not icon_named(each)] == []


@pytest.mark.parametrize("path", ["v0_9_1/catalogs/basic/catalog.json", "v0_9/basic_catalog.json"])
def test_the_basic_catalog_has_other_ids(path):
    opening = create(catalogId=f"https://a2ui.org/specification/{path}")
    assert texts(drawn(opening, components(text("root", "hello")))) == ["hello"]
