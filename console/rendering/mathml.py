"""TeX as MathML, or not at all: a formula that cannot be drawn faithfully is left to its source.

latex2mathml passes on whatever it is given, so its tree is written out here, through allowlists.
"""

import re
import unicodedata
from collections import Counter
from html import escape
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from latex2mathml.symbols_parser import convert_symbol

MAX_CHARACTERS = 4000
MAX_DEPTH = 40

_TOKENS = {"mi", "mn", "mo", "mtext"}
# Each of these needs so many children. A browser draws any other number as a plain row.
_ARITY = dict.fromkeys(["mfrac", "mover", "mroot", "msub", "msup", "munder"], 2)
_ARITY |= dict.fromkeys(["msubsup", "munderover"], 3)
_ARGUMENTS = dict.fromkeys(["menclose", "mfrac", "mover", "msqrt", "munder"], slice(None))
_ARGUMENTS |= dict.fromkeys(["msub", "msubsup", "msup"], slice(1, None)) | {"mroot": slice(1)}
_ROWS = {"menclose", "mpadded", "mrow", "mspace", "msqrt", "mstyle", "mtable", "mtd", "mtr"}
_ELEMENTS = {*_TOKENS, *_ARITY, *_ROWS, "mphantom"}
# No colour, offset or large size, with which a formula could hide a part of itself.
_LENGTH = re.compile(r"0|[0-3](\.\d{1,4})?em|\d(\.\d{1,4})?(ex|pt|px)")
_WORDS = re.compile(r"[a-z -]{1,40}")
_ATTRIBUTES = {
    **dict.fromkeys(["linethickness", "lspace", "maxsize", "minsize", "rspace", "width"], _LENGTH),
    **dict.fromkeys(["accent", "columnalign", "displaystyle", "fence", "form", "largeop"], _WORDS),
    **dict.fromkeys(["mathvariant", "movablelimits", "notation", "stretchy"], _WORDS),
    "scriptlevel": re.compile("[012]"),
    "class": re.compile("(?:rule-(?:above|below|left|right) ?)++"),
}

# Macros and \sideset can expand without bound. The others take arguments that are not maths, and
# a comment or a dashed rule would be dropped.
_REFUSED = re.compile(
    r"\\(?:def|newcommand|newenvironment|DeclareMathOperator|sideset|class|href|style|unicode"
    r"|hdashline)(?![A-Za-z])|(?<!\\)%|\\begin\s*+\{array\}(?!\s*+\{[lcr| ]++\})"
)
# What the library misreads or does not know, in words that it does.
_RESPELLINGS = {
    r"\\arg\s*+(?:\\[,!]\s*+)?\\(min|max)": r"\\arg\1",
    r"\\operatorname\*?\s*+\{arg\s*+(?:\\[,;: ]\s*+)?(min|max)\}": r"\\arg\1 ",
    r"\\operatorname(?![A-Za-z])\*?+(?!\s*+\{[A-Za-z\s]++\})": r"\\mathrm",
    r"\\(arg|sgn|sign|diag|rank|tr|Tr|Var|Cov|erf|sech|csch)(?![A-Za-z])": r"\\operatorname{\1}",
    r"\\AA(?![A-Za-z])": r"\\text{Å}",
    r"\\degree(?![A-Za-z])": "°",
    r"\\sim(?![A-Za-z])": "\N{TILDE OPERATOR}",
    r"\\textsc(?![A-Za-z])": r"\\text",
    r"\\(?:mathds|mathbbm)(?![A-Za-z])": r"\\mathbb",
    r"\\(over|choose)(?![A-Za-z])": r"{}\\\1{}",
    r"\\tag": r"\\qquad\\tag",
}
_TEXT = re.compile(r"(\\(?:text(?:bf|it|rm|sf|tt)?|mbox))\s*+\{([^{}]*+)\}")
_MATHS_IN_TEXT = re.compile(r"(?<!\\)\$(?! )([^$]++)(?<![\\ ])\$(?!\d)")
_SPACE_IN_TEXT = re.compile(r"\\[,;: ]")
# The library does not say where a table's rules are, so they go through it as marked text.
_MARK = "\ue000"
_RULES = re.compile(r"\\begin\s*+\{array\}\s*+\{([lcr| ]++)\}|\\hline(?![A-Za-z])")
_PERCENT = re.compile(r"(?<=\d)( ?)%")
_ENVIRONMENT = re.compile(r"\\(begin|end)\s*+\{([A-Za-z]++)\*?\}")
# The library would invent numbers for the lines of `align`, and does not know the others.
_SAME_AS = dict.fromkeys(["align", "aligned", "eqnarray", "split"], "align*")
_SAME_AS |= dict.fromkeys(["equation", "gather", "gathered", "multline"], "displaylines")
_SAME_AS |= {"dcases": "cases"}
_KNOWN = re.compile(r"[pbBvV]?matrix|smallmatrix|array|cases")
_ROW_SPACING = re.compile(r"(?<=\\\\)\[[\d.]++[a-z]{2}\]")
_NOT_DRAWN = re.compile(
    r"\\begin\{array\}\s*+\{[lcr| ]*+\}|\\(?:begin|end|color|textcolor|hspace)\s*+\{[^{}]*+\}"
    r"|\\[A-Za-z]++|\\."
)
_ESCAPED = re.compile(r"\\([{}%$&#_])")
_CHARACTER = re.compile(r"&#x([0-9A-Fa-f]{4,5});")

# Browsers know no `mathvariant` but "normal". These have letters of their own; CSS does the rest.
_ALPHABETS = {"double-struck": "mathbb", "fraktur": "mathfrak", "script": "mathcal"}
_OPERANDS = "∞∂∇∅"
_WITH_LIMITS = {"inf", "lim", "max", "min", "sup"}


class _Unfaithful(Exception):
    pass


def typeset(tex: str, *, is_display: bool) -> str | None:
    """A `math` element, which keeps the source as its annotation."""
    if len(tex) > MAX_CHARACTERS:
        return None
    try:
        row = _convert(_prepare(tex), is_display)
        drawn = _write(row, 0)
        if _letters(_NOT_DRAWN.sub("", _ROW_SPACING.sub("", tex))) - _letters(_visible(row)):
            return None
    except _Unfaithful:
        return None
    return (
        f'<math display="{"block" if is_display else "inline"}"><semantics>{drawn}'
        f'<annotation encoding="application/x-tex">{escape(tex)}</annotation></semantics></math>'
    )


def _prepare(tex: str) -> str:
    tex = _TEXT.sub(_as_text, _ROW_SPACING.sub("", _PERCENT.sub(r"\1\\%", tex)))
    bare = re.sub(r"\\.", "", tex)
    if _REFUSED.search(tex) or bare.count("{") != bare.count("}"):
        raise _Unfaithful
    # Or the end of a line and the letters after it would pass for a command.
    tex = tex.replace("\\\\", "\\\\ ")
    for written, known in _RESPELLINGS.items():
        tex = re.sub(written, known, tex)
    return _ENVIRONMENT.sub(_as_group, _RULES.sub(_as_mark, tex))


def _as_text(found: re.Match[str]) -> str:
    """The library reads neither maths nor spaces within text."""
    command, pieces = found[1], _MATHS_IN_TEXT.split(found[2])
    for at in range(0, len(pieces), 2):
        words = re.sub(r"(?<!\\)%", r"\\%", _SPACE_IN_TEXT.sub(" ", pieces[at]))
        pieces[at] = words and f"{command}{{{words}}}"
    return pieces[0] if len(pieces) == 1 and pieces[0] else f"{{{''.join(pieces)}}}"


def _as_mark(found: re.Match[str]) -> str:
    if not found[1]:
        return f"\\text{{{_MARK}}}"
    columns = found[1].replace(" ", "")
    mark = f"\\text{{{_MARK}{columns}}}" if "|" in columns else ""
    return f"\\begin{{array}}{{{columns.replace('|', '')}}}{mark}"


def _as_group(found: re.Match[str]) -> str:
    """In braces, an environment's brackets stretch to it alone, and it can take an exponent."""
    edge, name = found.groups()
    if not (name in _SAME_AS or _KNOWN.fullmatch(name)):
        raise _Unfaithful
    command = f"\\{edge}{{{_SAME_AS.get(name, name)}}}"
    return f"{{{command}" if edge == "begin" else f"{command}}}"


def _convert(tex: str, is_display: bool) -> Element:
    """Browsers break lines only between the rows of a table."""
    lines = "align*" if "&" in tex else "displaylines"
    in_table = [f"\\begin{{{lines}}}{tex}\\end{{{lines}}}"] if "\\\\" in tex or "&=" in tex else []
    for source in tex, *in_table:
        try:
            row = convert_to_element(source, display="block" if is_display else "inline")[0]
        except Exception as error:  # Its errors have no common base, and include StopIteration.
            raise _Unfaithful from error
        if not any("linebreak" in each.attrib or each.text == "&" for each in row.iter()):
            return row
    raise _Unfaithful


def _write(element: Element, depth: int) -> str:
    if depth > MAX_DEPTH or element.tag not in _ELEMENTS:
        raise _Unfaithful
    if element.tag in _TOKENS:
        _mend_token(element)
    else:
        _mend_layout(element)
    attributes = "".join(
        f' {name}="{value}"'
        for name, value in element.items()
        if name in _ATTRIBUTES and _ATTRIBUTES[name].fullmatch(value)
    )
    content = "".join([escape(element.text or ""), *(_write(each, depth + 1) for each in element)])
    return f"<{element.tag}{attributes}>{content}</{element.tag}>"


def _mend_token(token: Element) -> None:
    if len(token):
        token.tag = "mrow"
        return
    text = token.text or ""
    if (text == "}" and token.tag == "mi") or _MARK in text:
        raise _Unfaithful
    if text.startswith("\\") and token.tag == "mo":
        text = _symbol(text, text)
    if "\\" in _ESCAPED.sub("", text):
        raise _Unfaithful
    text = _CHARACTER.sub(_character, _ESCAPED.sub(r"\1", text))
    if alphabet := _ALPHABETS.get(token.get("mathvariant", "")):
        text = "".join(_symbol(f"\\{alphabet}{{{letter}}}", letter) for letter in text)
    token.text = text

    if token.tag in ("mi", "mo") and len(text) > 1 and text.isalpha():
        token.tag = "mo"
        token.attrib = {"lspace": "0.167em", "rspace": "0.167em"} | token.attrib
    elif len(text) == 1 and token.tag != "mtext" and text in _OPERANDS:
        token.tag = "mi"
        token.attrib.setdefault("mathvariant", "normal")
    elif text in ("|", "‖") and token.tag == "mo":
        token.attrib = {"lspace": "0", "rspace": "0"} | token.attrib
    elif len(text) == 1 and token.tag == "mi" and _is_operator(text):
        token.tag = "mo"


def _mend_layout(element: Element) -> None:
    if element.tag == "mpadded":
        element.attrib.clear()
    if element.tag == "mtable":
        _draw_rules(element)
    # Without braces, TeX takes one digit as an argument, and the library the whole number.
    if any(
        each.tag == "mn" and len(each.text or "") > 1
        for each in element[_ARGUMENTS.get(element.tag, slice(0))]
    ):
        raise _Unfaithful
    if element.tag == "msub" and len(element) and _takes_limits(element[0]):
        element.tag = "munder"
        element[0].set("movablelimits", "true")
    if arity := _ARITY.get(element.tag):
        # The brackets of a \binom come as its siblings.
        if len(element) == arity + 2 and element[0].tag == element[2].tag == "mo":
            base = Element("mrow")
            base.extend(element[:3])
            element[:3] = [base]
        if len(element) != arity:
            raise _Unfaithful
    for at in reversed(range(len(element) - 1)):
        # \not comes as a stroke that is meant to be drawn over the next sign.
        if element[at].findtext("mtext") == "&#x029F8;":
            if not (negated := element[at + 1]).text:
                raise _Unfaithful
            negated.text += "\u0338"
            del element[at]


def _takes_limits(base: Element) -> bool:
    return base.text in _WITH_LIMITS or base.get("movablelimits") == "true"


def _draw_rules(table: Element) -> None:
    columns = ""
    above: list[Element] = []
    for row in list(table):
        cells = list(row)
        while cells and len(cells[0]) and (text := cells[0][0].text or "").startswith(_MARK):
            del cells[0][0]
            if text != _MARK:
                columns = text[1:]
            elif above:
                _add_rule(above, "below")
            else:
                _add_rule(cells, "above")
        if len(cells) == 1 and not len(cells[0]):
            table.remove(row)
        if columns.startswith("|"):
            _add_rule(cells[:1], "left")
        after = re.split("[lcr]", columns)[1:]
        _add_rule([cell for cell, rule in zip(cells, after, strict=False) if rule], "right")
        above = cells


def _add_rule(cells: list[Element], side: str) -> None:
    for cell in cells:
        cell.set("class", " ".join(sorted({*cell.get("class", "").split(), f"rule-{side}"})))


def _is_operator(sign: str) -> bool:
    return sign in ":;" or unicodedata.category(sign) == "Sm"


def _symbol(command: str, otherwise: str) -> str:
    code = convert_symbol(command)
    return chr(int(code, 16)) if code else otherwise


def _character(reference: re.Match[str]) -> str:
    character = chr(int(reference[1], 16))
    if unicodedata.category(character) in ("Cc", "Cs"):
        raise _Unfaithful
    return character


def _visible(element: Element) -> str:
    if element.tag == "mphantom":
        return ""
    return "".join([element.text or "", *map(_visible, element)])


def _letters(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, unicodedata.normalize("NFKD", text)))
