"""An agent's form as a Django form, which turns what a person entered into exact JSON values."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, Self, TypeAlias

from django import forms
from django.core import validators
from django.core.exceptions import ValidationError
from django.utils.text import normalize_newlines

from taskbay.agents.models import Agent
from taskbay.errors import Invalid
from taskbay.protocol import exactjson, extensions
from taskbay.protocol.events import State
from taskbay.protocol.exactjson import Json, JsonObject, Malformed
from taskbay.protocol.forms import Control, Form, Property, read_form
from taskbay.protocol.parts import DataPart, Part
from taskbay.protocol.text import one_line, printable
from taskbay.tasks.models import Task

MAX_DIGITS = 400

Posted: TypeAlias = Mapping[str, Any] | None


def form_part(parts: Sequence[Part]) -> DataPart | None:
    """A question has one form: its first."""
    typed = (part for part in parts if part.declared_type == extensions.FORM_TYPE)
    return next((part for part in typed if isinstance(part, DataPart)), None)


def open_form(task: Task) -> Form | None:
    """The valid form that a task is waiting on, if its agent advertises the extension."""
    asks = task.is_waiting and task.state == State.INPUT_REQUIRED
    if asks and task.question and task.agent.advertises(extensions.FORM):
        with suppress(Malformed):
            part = form_part(task.question.content)
            return read_form(part.data) if part else None
    return None


def start_form(agent: Agent) -> Form | None:
    """The form that an agent's card offers for new tasks. Raises `Malformed`."""
    extension = agent.card.extension(extensions.FORM)
    data = extension.params.get("startForm") if extension else None
    return None if data is None else read_form(data, "startForm")


def clean_values(form: Form, values: Json, *, defaults: bool = True) -> JsonObject:
    """Validate and coerce JSON values, and keep the declared keys. Raises `Invalid`."""
    if not isinstance(values, dict):
        raise Invalid("The form's values must be an object.")
    given = {name: value for name, value in values.items() if value is not None}
    answers = Answers.of_json(form, (form.defaults if defaults else {}) | given)
    if answers.is_valid():
        return answers.values
    raise answers.refusal()


def part_of(values: JsonObject) -> DataPart:
    return DataPart(values, media_type="application/json")


class Answers(forms.Form):
    """A form that starts from `values`. What `posted` leaves as it was drawn keeps its exact value.

    Fields and options are numbered, so that no name or value of an agent's has to survive HTML.
    """

    use_required_attribute = False

    def __init__(
        self, form: Form, values: JsonObject, posted: Posted = None, *, auto_id: str = "id_%s"
    ) -> None:
        super().__init__(posted, auto_id=auto_id)
        self.form = form
        self.properties = {
            each.key or f"field-{index}": each for index, each in enumerate(form.properties)
        }
        for name, each in self.properties.items():
            self.fields[name] = Answer(each, values.get(each.name), entered=posted is not None)

    @classmethod
    def of_json(cls, form: Form, values: JsonObject) -> Self:
        """Bound to the values themselves."""
        answers = cls(form, values)
        answers.is_bound = True
        return answers

    @property
    def values(self) -> JsonObject:
        cleaned = ((each.name, self.cleaned_data[name]) for name, each in self.properties.items())
        return {name: value for name, value in cleaned if value is not None}

    def refusal(self) -> Invalid:
        """Its errors, by the names that the agent gave its fields."""
        return Invalid(
            " ".join(
                f"{one_line(each.name, 100)}: {error}"
                for name, each in self.properties.items()
                for error in self.errors.get(name, ())
            )
        )


class Answer(forms.Field):
    """One property. Its clean value is JSON, and None if there is none to send."""

    def __init__(self, spec: Property, value: Json, *, entered: bool) -> None:
        self.spec, self.start, self.entered = spec, value, entered
        super().__init__(
            required=spec.required and spec.control is not Control.BOOLEAN,
            label=printable(spec.title),
            help_text=printable(spec.description),
            widget=_widget(spec),
            initial=_as_drawn(spec, value),
            validators=_bounds(spec),
        )

    def clean(self, value: Any) -> Json:
        if isinstance(value, str):
            value = normalize_newlines(value)
        untouched = not self.entered or (value or "") == (self.initial or "")
        cleaned = super().clean(self.start if untouched else self._read(value))
        return exactjson.loads(str(cleaned)) if isinstance(cleaned, Decimal) else cleaned

    def to_python(self, value: Json) -> Json:
        match self.spec.control:
            case Control.BOOLEAN if value in (None, False, True, "false", "true"):
                return value in (True, "true")
            case Control.BOOLEAN:
                raise ValidationError("Enter true or false.")
            case Control.NUMBER | Control.INTEGER:
                return self._number(value)
            case Control.CHOICES if value is None or self.spec.has_type(value):
                return [self._option(each) for each in value or ()] or None
            case Control.CHOICES:
                raise ValidationError("Choose among the options.")
            case _ if not isinstance(value, str | None):
                raise ValidationError("Enter text.")
            case Control.CHOICE:
                return None if value is None else self._option(value)
            case _ if self.spec.json_type:
                return _checked_json(value, self.spec.json_type) if value else None
        return value or None

    def validate(self, value: Json) -> None:
        blank = isinstance(value, str) and not value.strip() and value not in self.spec.options
        if self.required and (value is None or blank):
            raise ValidationError(self.error_messages["required"], code="required")

    def _read(self, posted: Any) -> Json:
        if posted in ("", None):
            return None
        match self.spec.control:
            case Control.CHOICE:
                return self._numbered(posted)
            case Control.CHOICES:
                return [self._numbered(each) for each in posted]
        return posted

    def _numbered(self, posted: str) -> str:
        numbered = {str(index): value for index, value in enumerate(self.spec.options)}
        if posted not in numbered:
            raise ValidationError("Choose one of the options.")
        return numbered[posted]

    def _option(self, value: str) -> str:
        if value not in self.spec.options and not self.spec.suggests:
            raise ValidationError("Choose one of the options.")
        return value

    def _number(self, value: Json) -> Decimal | None:
        if value in ("", None):
            return None
        number = forms.DecimalField(max_digits=MAX_DIGITS).clean(str(value))
        assert isinstance(number, Decimal)
        if self.spec.control is Control.NUMBER:
            return number
        if number != number.to_integral_value():
            raise ValidationError("Enter a whole number.")
        return Decimal(int(number))


def _checked_json(text: str, json_type: str) -> str:
    try:
        value = exactjson.loads(text)
    except Malformed as error:
        raise ValidationError(str(error)) from None
    if not isinstance(value, {"array": list, "object": dict}.get(json_type, object)):
        raise ValidationError(f"Enter a JSON {json_type}.")
    return text


def _widget(spec: Property) -> forms.Widget:
    """Without bounds, which would cut pasted text short or hide the server's messages."""
    attrs = {"aria-required": "true"} if spec.required else {}
    match spec.control:
        case Control.BOOLEAN:
            return forms.CheckboxInput()
        case Control.CHOICE:
            labels = enumerate(map(printable, spec.options.values()))
            return forms.Select(attrs, [("", "Choose…" if spec.required else "None"), *labels])
        case Control.CHOICES:
            boxes = list(enumerate(map(printable, spec.options.values())))
            return forms.CheckboxSelectMultiple({"class": "choices"}, boxes)
        case Control.LINES:
            return forms.Textarea({**attrs, "rows": "4"})
        case Control.LINE:
            return forms.TextInput(attrs)
    return forms.NumberInput({**attrs, "step": "any"})


def _as_drawn(spec: Property, value: Json) -> str | bool | list[str] | None:
    """What a browser posts back for a value that nobody touched."""
    if value is None or not spec.has_type(value):
        return None
    match spec.control:
        case Control.BOOLEAN:
            return bool(value)
        case Control.CHOICE:
            return str(list(spec.options).index(value)) if value in spec.options else None
        case Control.CHOICES:
            return [str(index) for index, option in enumerate(spec.options) if option in value]
        case Control.LINES:
            return normalize_newlines(printable(value))
        case Control.LINE:
            return re.sub("[\r\n]", "", printable(value))
    return exactjson.dumps(value)


def _bounds(spec: Property) -> list[Any]:
    kinds: tuple[type[validators.BaseValidator], ...]
    if spec.control in (Control.NUMBER, Control.INTEGER):
        kinds = validators.MinValueValidator, validators.MaxValueValidator
        limits: list[Any] = [spec.least, spec.most]
    else:
        kinds = validators.MinLengthValidator, validators.MaxLengthValidator
        limits = [limit and int(limit) for limit in (spec.least, spec.most)]
    return [kind(limit) for kind, limit in zip(kinds, limits, strict=True) if limit is not None]
