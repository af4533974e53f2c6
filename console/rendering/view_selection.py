"""Choosing a view for text: a pure function of its declared type, its content and its author."""

import re
from dataclasses import dataclass
from enum import StrEnum

from artifacts import languages
from console.rendering import format_detection, records, tables, terminal, trees
from console.rendering.limits import PastLimit, check_size


class View(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"
    CSV = "csv"
    HTML = "html"
    RAW = "raw"
    TABLE = "table"
    DIAGRAM = "diagram"

    @property
    def label(self) -> str:
        return _LABELS.get(self, self.title())


_LABELS = {View.JSON: "JSON", View.CSV: "CSV", View.HTML: "Sanitized HTML"}
_DECLARED = {
    View.MARKDOWN: re.compile(r"text/(x-)?markdown"),
    View.JSON: re.compile(r"(application|text)/(.*\+)?json(\+.*)?"),
    View.CSV: re.compile(r"(application|text)/(x-)?csv|text/tab-separated-values"),
    View.HTML: re.compile(r"text/html|application/xhtml\+xml"),
    View.DIAGRAM: re.compile(r"text/(x-|vnd\.)mermaid"),
}
_SOURCES = (View.JSON, View.CSV, View.DIAGRAM)
_JSON_LINES = re.compile(r"(application|text)/(x-)?(jsonl|jsonlines|ndjson)")
_DIFF = re.compile(r"diff --git |(?:--- .*\n\+\+\+ .*\n)?@@ -\d[\d,]* \+\d")
# In these a `#` starts a comment, and a `-` is no bullet.
_CODE = re.compile(r"\w+/(x-(?!markdown|csv).*|css|javascript|sql|toml|xml|yaml|.*\+xml)")


@dataclass(frozen=True, slots=True)
class Choice:
    view: View
    reason: str
    # What the content itself reads as, whatever its label.
    detected: View = View.TEXT
    # The view that "Format as" leads to, if any is useful.
    formatted: View | None = None
    is_json: bool = False
    is_table: bool = False
    has_html: bool = False
    # Markup or code, which is set apart in a box.
    is_source: bool = False
    limit: str = ""
    language: languages.Language | None = None
    is_json_lines: bool = False
    has_records: bool = False

    @property
    def is_ordinary(self) -> bool:
        return not (self.formatted or self.has_html or self.is_source)


def declared_view(declared_type: str) -> View | None:
    return next((view for view, types in _DECLARED.items() if types.fullmatch(declared_type)), None)


def names_code(declared_type: str) -> bool:
    is_code = _CODE.fullmatch(declared_type) or languages.of_type(declared_type)
    return bool(is_code) and not declared_view(declared_type)


def choose(declared_type: str, text: str, *, from_user: bool = False) -> Choice:
    """Never picks HTML, and leaves doubtful text as text."""
    declared_type = declared_type[:200]
    try:
        check_size(text)
        lines = trees.parse_lines(text) if _JSON_LINES.fullmatch(declared_type) else None
        document = lines or trees.parse(text)
    except PastLimit as limit:
        return Choice(View.TEXT, f"{limit}.", limit=str(limit))

    declared = View.JSON if lines else declared_view(declared_type)
    table, table_problem = tables.try_parse(text)
    detected = _detect(text, document, table)
    misfit = _misfit(declared, text, document, table_problem, from_user)
    is_code = names_code(declared_type)
    language = languages.of_type(declared_type) if is_code else None

    if not (declared or is_code or from_user) and _DIFF.match(text):
        view, reason = View.TEXT, "Its content reads as a diff."
        is_code, language = True, languages.of_label("diff")
    elif declared is View.HTML:
        view = View.TEXT
        reason = f"It is declared as HTML, {misfit or 'which is only ever rendered on request'}."
    elif declared and not misfit:
        view, reason = declared, f"It is declared as {declared.label}, and its content fits that."
    else:
        view, reason = _by_content(detected, from_user, is_code)
        if declared:
            reason = f"It is declared as {declared.label}, {misfit}. {reason}"

    is_html = detected is View.HTML or (declared is View.HTML and not misfit)
    is_output = view is View.TEXT and terminal.has_codes(text)
    suggested = detected if detected not in (View.TEXT, View.HTML) and not is_html else None
    return Choice(
        view,
        reason,
        detected,
        formatted=suggested if view is View.TEXT else view,
        is_json=document is not None,
        is_table=table is not None and document is None,
        has_html=is_html or (detected is View.TEXT and format_detection.has_element(text)),
        is_source=is_html or is_code or is_output or detected is View.JSON or view in _SOURCES,
        language=language or (languages.of_label("html") if is_html else None),
        is_json_lines=lines is not None,
        has_records=records.are_in(document),
    )


def _detect(text: str, document: trees.Document | None, table: tables.Table | None) -> View:
    if document and document.is_container:
        return View.JSON
    if format_detection.opens_with_tag(text) and format_detection.has_element(text):
        return View.HTML
    if format_detection.opens_as_json(text):
        return View.TEXT
    if format_detection.reads_as_markdown(text):
        return View.MARKDOWN
    # Sentences have a space after their commas, and any short line would pass for a title.
    is_prose = re.search(r"[,;] ", text.lstrip().partition("\n")[0])
    return View.CSV if table and not (is_prose or table.titles) else View.TEXT


def _misfit(
    declared: View | None,
    text: str,
    document: trees.Document | None,
    table_problem: str,
    from_user: bool,
) -> str:
    """Why the content does not fit its declared type, if it does not."""
    match declared:
        case View.JSON if not document:
            return "but it is not one complete JSON value"
        case View.CSV if document and document.is_container:
            return "but it is a JSON value"
        case View.CSV if table_problem:
            return f"but {table_problem}"
        case View.MARKDOWN if document and not from_user:
            return "but it is a JSON value"
        case View.MARKDOWN if format_detection.is_html_page(text) and not from_user:
            return "but it is a whole HTML page"
        case View.HTML if not format_detection.has_tag(text):
            return "but it has no markup"
    return ""


def _by_content(detected: View, from_user: bool, is_code: bool) -> tuple[View, str]:
    if from_user:
        return View.TEXT, "A person's message is never formatted by its content."
    if detected is View.HTML:
        return View.TEXT, "Its content reads as HTML, which is only ever rendered on request."
    if is_code and detected is not View.JSON:
        return View.TEXT, "Its declared type is a kind of source code."
    if detected in (View.JSON, View.MARKDOWN):
        return detected, f"Its content reads as {detected.label}."
    return View.TEXT, "Its content reads as neither JSON nor Markdown."
