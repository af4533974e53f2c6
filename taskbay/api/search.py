"""Search."""

from typing import Self

from ninja import Query, Router
from pydantic import BaseModel, Field

from taskbay.api.openapi import refusals
from taskbay.api.pagination import Page
from taskbay.api.schema import Id, Output
from taskbay.db.reads import snapshot
from taskbay.search.queries import LONGEST_QUERY, NEWEST, Hit, find
from taskbay.tasks.models import Task
from taskbay.web.auth import ApiRequest

router = Router(tags=["Search"], by_alias=True)


class Search(BaseModel):
    q: str = Field("", max_length=LONGEST_QUERY, description="Words that must all be there.")
    cursor: str = Field("", pattern="^[0-9]{0,18}$", description="The `next` of the page before.")


class HitDetail(Output):
    task_id: Id | None = Field(description="Null for a title, or a message that has no task.")
    conversation_id: Id
    agent_id: Id
    title: str
    excerpt: str = Field(description="The words around the match, as they were written.")
    filename: str | None = Field(description="Of the file that the excerpt is from.")

    @classmethod
    def of(cls, hit: Hit) -> Self:
        subject = hit.subject
        return cls(
            task_id=subject.pk if isinstance(subject, Task) else None,
            conversation_id=subject.conversation_id if isinstance(subject, Task) else subject.pk,
            agent_id=subject.agent_id,
            title=subject.title,
            excerpt="".join(hit.excerpt),
            filename=hit.filename or None,
        )


class HitPage(Page[HitDetail]):
    pass


@router.get("/search", response=HitPage, openapi_extra=refusals(400))
def search(request: ApiRequest, query: Query[Search]) -> HitPage:
    """Tasks and conversations, the most recently indexed first, at most 25 to a page."""
    with snapshot():
        found = find(request.auth, query.q, int(query.cursor or NEWEST))
    hits = [HitDetail.of(hit) for hit in found.items]
    return HitPage(items=hits, next=str(found.next) if found.next else None)
