"""Filters for the words that a timeline shares with its exports."""

from django import template

from taskbay.timeline import wording

register = template.Library()
register.filter(wording.byline_of)
register.filter(wording.delivery_of)
register.filter(wording.excerpt_note)
register.filter(wording.remarks_on)
