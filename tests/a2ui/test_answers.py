from decimal import Decimal

import jsonschema
import pytest

from a2ui.actions import Changed
from a2ui.fields import Unacceptable
from a2ui.nodes import MASK
from a2ui.surface.answers import answer
from a2ui.surface.layout import draw
from a2ui.surface.state import CAPABILITIES
from tests.a2ui.messages import (
    at,
    button,
    c,
    call,
    column,
    components,
    create,
    data,
    press,
    surface_of,
)

OPTIONS = [{"label": each, "value": each} for each in ("a", "b")]
FORM = (
    create(sendDataModel=True),
    column(
        c("1", "TextField", label="Name", value=at("/f/name"), variant="longText"),
        c("2", "TextField", label="Count", value=at("/f/count"), variant="number"),
        c("3", "TextField", label="Token", value=at("/f/token"), variant="obscured"),
        c("4", "CheckBox", label="Urgent", value=at("/f/urgent")),
        c("5", "ChoicePicker", label="Size", value=at("/f/size"), options=OPTIONS),
        c("6", "Slider", label="Share", value=at("/f/share"), max=1),
        c("7", "DateTimeInput", label="Due", value=at("/f/due"), enableDate=True, enableTime=True),
        *button("go", "Go", {"form": at("/f"), "invoice": 1234567890123456789}),
    ),
    data({"f": {"due": "2026-03-02T19:05:30+02:00", "urgent": True}}),
)


def pressed(sent, label="Go", *, functions=False, **values):
    state = surface_of(*sent)
    given = press(draw(state, functions=functions), label, **values)
    return answer("s", state, given, functions=functions)


def errors(*args, **kwargs):
    with pytest.raises(Unacceptable) as raised:
        pressed(*args, **kwargs)
    return sorted(raised.value.errors.values())


def test_each_kind_of_field_is_sent_as_its_type():
    result = pressed(
        FORM,
        Name="a\r\nb",
        Count="40",
        Urgent=[""],
        Size=["", "b"],
        Share="0.25",
        Due="2026-04-01T08:00",
    )
    assert result.data["action"]["context"] == {
        "invoice": 1234567890123456789,
        "form": {
            "name": "a\nb",
            "count": 40,
            "urgent": False,
            "size": ["b"],
            "share": Decimal("0.25"),
            "due": "2026-04-01T08:00:00+02:00",
        },
    }


def test_a_field_that_was_left_alone_keeps_its_exact_value():
    form = pressed(FORM, Due="2026-03-02T19:05").data["action"]["context"]["form"]
    assert form == {"due": "2026-03-02T19:05:30+02:00", "urgent": True}


def test_what_we_send_fits_the_official_schemas(official_schema):
    result = pressed(FORM, Name="a")
    jsonschema.validate(result.data, official_schema("client_to_server"))
    model = result.metadata["a2uiClientDataModel"]
    jsonschema.validate(model, official_schema("client_data_model"))
    jsonschema.validate(CAPABILITIES, official_schema("client_capabilities"))
    assert model["surfaces"]["s"]["f"]["name"] == "a"


def test_the_data_model_goes_only_if_the_agent_asked():
    assert pressed((create(), *FORM[1:])).metadata == {}


def test_a_secret_goes_to_the_agent_and_nowhere_else():
    result = pressed(FORM, Token="hunter2")
    assert result.data["action"]["context"]["form"]["token"] == "hunter2"
    assert result.shown["action"]["context"]["form"]["token"] == MASK
    assert "hunter2" not in repr((result.shown, result.state))


@pytest.mark.parametrize(
    ("values", "error"),
    [
        ({"Size": "c"}, "Choose from the options that are offered."),
        ({"Size": ["a", "b"]}, "Choose from the options that are offered."),
        ({"Count": "NaN"}, "Enter a number."),
        ({"Share": "2"}, "The highest allowed is 1."),
        ({"Due": "soon"}, "Enter a valid date or time."),
        ({"Name": "x" * 5001}, "Enter at most 5,000 characters."),
    ],
)
def test_bad_input_is_named(values, error):
    assert errors(FORM, **values) == [error]


def test_a_button_in_a_template_sends_its_own_item_unless_the_list_has_moved():
    layout = components(
        c("root", "List", children={"componentId": "go", "path": "/all"}),
        *button("go", "Go", {"id": at("id")}),
    )
    state = surface_of(layout, data({"all": [{"id": 1}, {"id": 2}]}))
    first = press(draw(state, functions=False), "Go")
    assert answer("s", state, first, functions=False).data["action"]["context"] == {"id": 1}
    with pytest.raises(Changed):
        answer("s", surface_of(layout, data({"all": [{"id": 2}]})), first, functions=False)


def check(message, condition):
    return {"message": message, "condition": condition}


CHECKED = (
    column(
        c(
            "mail",
            "TextField",
            label="Mail",
            value=at("/mail"),
            validationRegexp="^never$",
            checks=[
                check("Needed", call("required", value=at("/mail"))),
                check("No address", call("email", value=at("/mail"))),
                check("Never", call("regex", value=at("/mail"), pattern="^never$")),
            ],
        ),
        c("ok", "CheckBox", label="Agree", value=at("/ok")),
        *button(
            "go",
            "Go",
            {"mail": at("/mail")},
            checks=[
                check(
                    "Agree", call("and", values=[at("/ok"), call("regex", value="", pattern="x")])
                )
            ],
        ),
        *button("back", "Back"),
    ),
)


def test_checks_do_not_run_by_default():
    assert pressed(CHECKED, Mail="", Agree="").data["action"]["context"] == {"mail": ""}


def test_allowed_checks_run_and_regular_expressions_never_do():
    assert errors(CHECKED, functions=True, Mail="", Agree="") == ["Agree", "Needed"]
    assert errors(CHECKED, functions=True, Mail="x", Agree="on") == ["No address"]
    result = pressed(CHECKED, functions=True, Mail="a@example.com", Agree="on")
    assert result.data["action"]["context"] == {"mail": "a@example.com"}


def test_a_field_does_not_hold_up_a_button_that_does_not_send_it():
    assert pressed(CHECKED, "Back", functions=True, Mail="").data["action"]["name"] == "back"
