"""What text looks like. Every pattern is bounded or anchored, so that a search is linear."""

import re

from console.rendering import formulas

# Each is something that people rarely type by accident. A lone `*` or `_` is not.
_MARKDOWN = re.compile(
    r"""
      ^\ {0,3}\#{1,6}\ +\S                                                 # heading
    | ^\ {0,8}(?:```[^`\n]*|~~~\w*\r?)$                                    # fence
    | ^\ {0,3}(?:\|\ ?:?-+:?\ ?\||:?-{3,}+:?\ ?\|\ ?:?-)                   # table
    | ^\ {0,3}(?:[-*+]|\d{1,3}[.)])\ +\S.*+\n(?:\r?\n)?\ {0,8}(?:[-*+]|\d{1,3}[.)])\ +\S  # list
    | ^\ {0,3}[-*+]\ \[[\ xX]\]\ \S                                        # task
    | ^>\ \S                                                               # quotation
    | ^\ {0,3}>\ ?\[![A-Za-z]{3,9}\]                                       # alert
    | ^\ufeff?\ {0,3}<think(?:ing)?>                                       # reasoning
    | ^\ {0,3}\[\^[^\s\[\]]{1,100}\]:\ *+\S                                # footnote
    | ^\ {0,3}\[[^\[\]\n]{1,100}\]:\ +<?https?://                          # reference
    | (?<![\w*])\*{2,3}+[^\s*/][^*\n]{0,300}+(?<![\s/])\*{2,3}+(?!\w)      # bold
    | (?<=[\u3000-\ud7af])\*\*[^\s*][^*\n]{0,300}+(?<!\s)\*\*              # bold, in unspaced text
    | (?<![\w~])~~[^\s~][^~\n]{0,300}+(?<!\s)~~                            # strikethrough
    | (?<![\w`])`[^\s`][^`\n]{0,300}+(?<!\s)`(?!`)                         # code
    | (?<![\w\]])\[[^\[\]\n]{0,300}+\]\([^\s()]{0,100}?[:/.\#]             # link or image
    | <https?://[^\s<>]{1,2000}+>                                          # address
    """,
    re.VERBOSE | re.MULTILINE | re.ASCII,
)

_ELEMENTS = (
    "a|article|b|blockquote|body|br|button|code|div|em|footer|form|h[1-6]|head|header|hr|html|i"
    "|iframe|img|input|li|link|main|meta|ol|p|pre|script|section|span|strong|style|svg|table|td"
    "|th|title|tr|u|ul"
)
_PAGE = r"\ufeff?\s*+(?:<\?xml[^<>]*+>\s*+)?(?:<!--[^<>]*+>\s*+)*+<(?:!doctype\s+html|html[\s>])"
_WHOLE_PAGE = re.compile(_PAGE, re.IGNORECASE)
_OPENS_WITH_TAG = re.compile(rf"{_PAGE}|\s*+<(?:{_ELEMENTS})[\s/>]", re.IGNORECASE)
_TAG = re.compile(rf"<(?:{_ELEMENTS})(?:[\s/][^<>]*+)?>|</[a-z][\w-]*+>", re.IGNORECASE)
_ELEMENT = re.compile(rf"</(?:{_ELEMENTS})>|<img\s[^<>]*+>", re.IGNORECASE)
_OPENS_AS_JSON = re.compile(r'\ufeff?\s*+(?:\{\s*+["}]|\[\s*+(?:[\[{"]|[-\d.]++\s*+,|\Z))')


def reads_as_markdown(text: str) -> bool:
    if _MARKDOWN.search(text):
        return True
    is_latex = "\\documentclass" in text
    return not is_latex and any(each.is_unmistakable for each in formulas.find(text))


def is_html_page(text: str) -> bool:
    return bool(_WHOLE_PAGE.match(text))


def opens_with_tag(text: str) -> bool:
    return bool(_OPENS_WITH_TAG.match(text))


def opens_as_json(text: str) -> bool:
    return bool(_OPENS_AS_JSON.match(text))


def has_tag(text: str) -> bool:
    """Enough for text that is labelled as HTML."""
    return is_html_page(text) or bool(_TAG.search(text))


def has_element(text: str) -> bool:
    """Enough for any text: `List<String>` and a mention of `<div>` are not."""
    return is_html_page(text) or bool(_ELEMENT.search(text))
