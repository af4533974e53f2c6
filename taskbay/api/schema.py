"""What the API's request and response bodies are built from."""

from datetime import UTC, datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    WithJsonSchema,
)
from pydantic.alias_generators import to_camel

MAX_COUNTER = 2**63 - 1

Id = Annotated[UUID, PlainSerializer(str), WithJsonSchema({"type": "string", "format": "uuid"})]
Time = Annotated[
    datetime,
    PlainSerializer(datetime.isoformat),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


def _written_out(value: object) -> object:
    """pydantic would take `20300101` for so many seconds after 1970."""
    if not (isinstance(value, str) and ":" in value):
        raise ValueError("Give a date, a time and its zone, as in 2030-01-31T09:00:00Z.")
    return value


def _in_utc(moment: datetime) -> datetime:
    """PostgreSQL refuses an offset of 16 hours or more."""
    if not 1970 <= moment.year < 9999:
        raise ValueError("The year must be from 1970 to 9998.")
    return moment.astimezone(UTC)


GivenTime = Annotated[AwareDatetime, BeforeValidator(_written_out), AfterValidator(_in_utc)]


def _an_object(value: object) -> object:
    if not isinstance(value, dict):
        raise ValueError("It must be an object")
    return value


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("It may not contain a NUL character")
    return text


# What any database stores. Given a length, pydantic itself refuses half of a surrogate pair.
WITHOUT_NUL = AfterValidator(_without_nul)
Text = Annotated[str, Field(max_length=2000), WITHOUT_NUL]
# Null becomes an empty text. A default is not validated, so None still means that it was left out.
Clearable = Annotated[Text | None, AfterValidator(lambda text: text or "")]
Secret = Annotated[Text, Field(json_schema_extra={"writeOnly": True})]
# pydantic would not let every digit and code unit of its values be.
AnyObject = Annotated[Any, WithJsonSchema({"type": "object"}), AfterValidator(_an_object)]


class Input(BaseModel):
    """A misspelt `taskId` would quietly start a new task, so unknown fields are refused."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid")


class Output(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        json_schema_serialization_defaults_required=True,
    )


def described_as(model: type[BaseModel]) -> GetPydanticSchema:
    """Document JSON that `taskbay.protocol` reads or writes, and that pydantic must let be."""

    def describe(_: Any, handler: Any) -> Any:
        return handler.generate_json_schema.generate_inner(model.__pydantic_core_schema__)

    return GetPydanticSchema(get_pydantic_json_schema=describe)
