"""Blocks of code."""

from django.utils.html import format_html
from django.utils.safestring import SafeString


class Blocks:
    """Draws the fenced blocks of one text."""

    def draw(self, source: str, label: str) -> SafeString:
        return format_html(
            '<div class="code"><div class="code-bar"><span>{}</span>'
            '<button type="button" class="button quiet small" data-copy>Copy</button></div>'
            '<pre tabindex="0" role="group" aria-label="Code"><code>{}</code></pre></div>\n',
            "".join(label.split()[:1])[:30],
            source,
        )
