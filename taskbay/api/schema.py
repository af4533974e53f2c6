"""What the API's request and response bodies are built from."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import BaseModel, ConfigDict, GetPydanticSchema, PlainSerializer, WithJsonSchema
from pydantic.alias_generators import to_camel

MAX_COUNTER = 2**63 - 1

Id = Annotated[UUID, PlainSerializer(str), WithJsonSchema({"type": "string", "format": "uuid"})]
Time = Annotated[
    datetime,
    PlainSerializer(datetime.isoformat),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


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
