"""A cell's value in its sheet's number format, which is translated into a pattern of Babel's.

A format that has no such pattern, such as a fraction, leaves the plain number or the ISO date.
"""

import decimal
import re
from datetime import date, datetime, time, timedelta

from babel.dates import format_datetime
from babel.numbers import format_decimal

_PIECE = re.compile(
    r"""
      "(?P<quoted> [^"]* )" | \\(?P<escaped> . ) | \[\$(?P<currency> [^\]-]* )[^\]]*\]
    | (?P<ignored> [_*]. | \[[a-z]{3,}\d*\] )                  # padding, and colours
    | (?P<digits> \.?[0\#?] [0\#?,.]* )
    | (?P<code> am/pm | y+ | m+ | d+ | h+ | s+ )
    | (?P<other> . )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_DIGITS = re.compile(r"(?:[#0]+,)*#*0*(?<!,)(?:\.0*#*)?")
# Excel shows these two in each reader's own order of day and month.
_BY_LOCALE = ("mm-dd-yy", "m/d/yy h:mm")
_DATE_CODES = {"ddd": "EEE", "dddd": "EEEE", "am/pm": "a"}


def as_shown(value: object, number_format: str = "") -> str:
    match value:
        case bool():
            return str(value).upper()
        case int() | float():
            plain = f"{value:.15g}"  # A spreadsheet keeps fifteen digits.
            if isinstance(value, int) or (value.is_integer() and abs(value) < 2**53):
                plain = str(int(value))
            return _number(decimal.Decimal(plain), number_format) or plain
        case timedelta():
            seconds = abs(round(value.total_seconds()))
            clock = f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
            return f"-{clock}" if value.days < 0 else clock
        case date() | time():
            return _moment(value, number_format) or str(value)
    return str(value)


def _pieces(section: str) -> list[tuple[str, str]]:
    found = ((each.lastgroup or "", each) for each in _PIECE.finditer(section))
    return [(kind, each[kind]) for kind, each in found if kind != "ignored"]


def _number(value: decimal.Decimal, number_format: str) -> str:
    sections = number_format.split(";")
    has_own_sign = value < 0 and len(sections) > 1
    pieces = _pieces(sections[has_own_sign])
    patterns = [text.replace("?", "#") for kind, text in pieces if kind == "digits"]
    marks = "".join(text for kind, text in pieces if kind in ("other", "code"))
    if len(patterns) != 1 or not _DIGITS.fullmatch(patterns[0]) or re.search(r"[\w\[]", marks):
        return ""
    with decimal.localcontext(rounding=decimal.ROUND_HALF_UP, prec=400):
        digits = format_decimal(abs(value) * (100 if "%" in marks else 1), patterns[0], "en")
    shown = "".join(digits if kind == "digits" else text for kind, text in pieces).strip()
    # Where only a colour marks a negative number, the sign has to.
    is_marked = has_own_sign and _literals(pieces) != _literals(_pieces(sections[0]))
    return f"-{shown}" if value < 0 and not is_marked and digits.strip("0.") else shown


def _literals(pieces: list[tuple[str, str]]) -> str:
    return "".join(text for kind, text in pieces if kind != "digits").strip()


def _moment(value: date | time, number_format: str) -> str:
    pieces = _pieces(number_format.partition(";")[0])
    codes = [text.lower() for kind, text in pieces if kind == "code"]
    if not codes or number_format in _BY_LOCALE or any(kind == "digits" for kind, _ in pieces):
        return ""
    if isinstance(value, time):
        value = datetime.combine(date(1899, 12, 31), value)
    elif not isinstance(value, datetime):
        value = datetime.combine(value, time())
    fields = (format_datetime(value, _field(codes, at), locale="en") for at in range(len(codes)))
    return "".join(next(fields) if kind == "code" else text for kind, text in pieces).strip()


def _field(codes: list[str], at: int) -> str:
    code = codes[at]
    before, after = "".join(codes[:at][-1:]), "".join(codes[at + 1 : at + 2])
    if code[0] == "m":  # It means minutes only after hours or before seconds.
        return code[:2] if before[:1] == "h" or after[:1] == "s" else code[:5].upper()
    if code[0] == "h":
        return code[:2] if "am/pm" in codes else code[:2].upper()
    return _DATE_CODES.get(code, code[: 4 if code[0] == "y" else 2])
