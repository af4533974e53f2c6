"""Terms that say whom a private conversation's documents are for.

They decide nothing: `readable_by` does. They let the index skip other people's private work,
however much of it matches.
"""

from django.db.models import Case, Q, TextField, Value, When
from django.db.models.functions import Concat, StrIndex, Substr, Trim

from taskbay.accounts.models import User
from taskbay.search.models import Document, File
from taskbay.tasks.models import Conversation

# No word holds this sign, so no text or query can pass for such a term.
_SIGN = "§"
# The last of a document's audience, which comes before its words.
PRIVATE = f"{_SIGN}private"


def audience_of(conversation: Conversation) -> list[str]:
    if not conversation.private:
        return []
    shared = [(share.user_id, share.team_id) for share in conversation.shares.all()]
    holders = [(conversation.started_by_id, None), *shared]
    return [*(_term(user, team) for user, team in holders if user or team), PRIVATE]


def addressed(document: Document, audience: list[str]) -> Document:
    document.terms = " ".join(filter(None, [*audience, document.terms]))
    return document


def audiences_with(user: User) -> list[str]:
    teams = user.teams.values_list("pk", flat=True)
    return [_term(user.pk, None), *(_term(None, team) for team in teams)]


def readdress(conversation: Conversation) -> None:
    """Give all its documents the audience that it has now."""
    after_audience = Substr("terms", StrIndex("terms", Value(PRIVATE)) + len(PRIVATE) + 1)
    words = Case(
        When(terms__startswith=_SIGN, then=after_audience),
        default="terms",
        output_field=TextField(),
    )
    audience = Value(" ".join([*audience_of(conversation), ""]), TextField())
    for owned in (
        Q(conversation=conversation),
        Q(task__in=conversation.tasks.values("pk")),
        Q(entry__in=conversation.entries.values("pk")),
        Q(pk__in=File.objects.filter(holder__conversation=conversation).values("document")),
    ):
        Document.objects.filter(owned).update(terms=Trim(Concat(audience, words)))


def _term(user_id: int | None, team_id: int | None) -> str:
    return f"{_SIGN}user{user_id}" if user_id else f"{_SIGN}team{team_id}"
