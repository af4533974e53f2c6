"""What both dialects are drawn from. Each kind of node has one template.

Text in a node is the agent's, and printable. Ids, variants and icons are ours.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

from a2ui.limits import Json, JsonObject

Tone: TypeAlias = Literal["neutral", "info", "success", "warning", "danger"]
Variant: TypeAlias = Literal["default", "primary", "danger", "quiet"]

MASK = "••••••••"


@dataclass(frozen=True, kw_only=True)
class Node:
    kind: ClassVar[str]

    id: str
    children: tuple["Node", ...] = ()
    weight: int = 0  # Its share of a row, in halves.

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


# Layout


@dataclass(frozen=True, kw_only=True)
class Stack(Node):
    kind = "stack"

    horizontal: bool = False
    justify: str = "start"
    align: str = "stretch"
    gap: str = "medium"
    is_list: bool = False


@dataclass(frozen=True, kw_only=True)
class Card(Node):
    kind = "card"

    title: str = ""
    subtitle: str = ""


@dataclass(frozen=True, kw_only=True)
class Form(Node):
    kind = "form"

    title: str = ""


@dataclass(frozen=True, kw_only=True)
class Tabs(Node):
    kind = "tabs"

    titles: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Modal(Node):
    kind = "modal"

    label: str
    icon: str = ""
    variant: Variant = "default"


@dataclass(frozen=True, kw_only=True)
class Divider(Node):
    kind = "divider"

    vertical: bool = False


# Content


@dataclass(frozen=True, kw_only=True)
class Text(Node):
    kind = "text"

    text: str
    style: str = "body"
    binding: str = ""  # It follows a field with the same one.


@dataclass(frozen=True, kw_only=True)
class Icon(Node):
    kind = "icon"

    icon: str
    label: str = ""


@dataclass(frozen=True, kw_only=True)
class Badge(Node):
    kind = "badge"

    text: str
    tone: Tone = "neutral"


@dataclass(frozen=True, kw_only=True)
class Progress(Node):
    kind = "progress"

    label: str
    percent: int | None


@dataclass(frozen=True, kw_only=True)
class Table(Node):
    kind = "table"

    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Step:
    text: str
    icon: str
    status: str = ""
    tone: Tone = "neutral"


@dataclass(frozen=True, kw_only=True)
class Checklist(Node):
    kind = "checklist"

    steps: tuple[Step, ...]


@dataclass(frozen=True, kw_only=True)
class Custom(Node):
    """A component that an operator registered."""

    kind = "custom"

    template: str
    properties: JsonObject


@dataclass(frozen=True, kw_only=True)
class Placeholder(Node):
    """Stands in for what is not drawn, loaded or run."""

    kind = "placeholder"

    label: str
    icon: str = "square-dashed"
    shape: str = "line"


# Input


@dataclass(frozen=True)
class Check:
    condition: Json
    message: str


@dataclass(frozen=True, kw_only=True)
class Field(Node):
    """`target` is where its value goes: a pointer into the data model, or a name in a tree."""

    label: str
    target: str = ""
    binding: str = ""
    required: bool = False
    checks: tuple[Check, ...] = ()
    scope: str = "/"


@dataclass(frozen=True, kw_only=True)
class Input(Field):
    kind = "input"

    type: str = "text"  # An HTML input's, or "textarea".
    value: str = ""
    hint: str = ""
    min: str = ""
    max: str = ""
    step: str = ""
    zone: str = ""  # The offset in which a date and time is shown, and is sent back.
    exact: str = ""  # What it stands for until it is changed, if that is more than it can show.
    is_faithful: bool = True  # Whether it shows the value that it was given.
    as_typed: bool = False  # A number is sent as text.


@dataclass(frozen=True, kw_only=True)
class Toggle(Field):
    kind = "toggle"

    checked: bool = False


@dataclass(frozen=True)
class Option:
    token: str  # What the browser posts for it.
    label: str
    value: Json
    chosen: bool = False


@dataclass(frozen=True, kw_only=True)
class Choice(Field):
    kind = "choice"

    options: tuple[Option, ...]
    multiple: bool = False
    chips: bool = False
    filterable: bool = False


@dataclass(frozen=True, kw_only=True)
class Select(Choice):
    kind = "select"

    hint: str = ""


# Buttons


@dataclass(frozen=True, kw_only=True)
class Send:
    kind: ClassVar[str] = "send"

    name: str
    params: JsonObject
    seal: str  # Changes whenever pressing the button would come to mean something else.
    question: str = ""  # Asked in a dialog first.
    validates: bool | None = None  # Whether it needs a tree's required fields, if the agent says.
    source: str = ""
    scope: str = "/"
    checks: tuple[Check, ...] = ()


@dataclass(frozen=True)
class Navigate:
    kind: ClassVar[str] = "navigate"

    url: str
    host: str


@dataclass(frozen=True)
class Copy:
    kind: ClassVar[str] = "copy"

    text: str


@dataclass(frozen=True)
class Dismiss:
    kind: ClassVar[str] = "dismiss"


Action: TypeAlias = Send | Navigate | Copy | Dismiss


@dataclass(frozen=True, kw_only=True)
class Button(Node):
    kind = "button"

    label: str
    action: Action
    icon: str = ""
    icon_only: bool = False
    variant: Variant = "default"
    disabled: bool = False
    chosen: bool = False


@dataclass(frozen=True)
class Drawing:
    """Without a root there is nothing to show yet. Notices say what was left out."""

    root: Node | None
    notices: tuple[str, ...] = ()

    def nodes(self) -> list[Node]:
        return list(self.root.walk()) if self.root else []
