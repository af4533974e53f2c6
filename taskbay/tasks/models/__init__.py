from taskbay.tasks.models.commands import Action, Command, Delivery, Mailbox, SignOff
from taskbay.tasks.models.conversations import Conversation, Task
from taskbay.tasks.models.entries import Chunk, Entry, Kind, Place
from taskbay.tasks.models.ledger import Attachment, Event, Receipt, Source
from taskbay.tasks.models.quotas import Quota
from taskbay.tasks.models.shares import Share
from taskbay.tasks.models.surfaces import Surface
from taskbay.tasks.models.transcripts import Transcript

__all__ = [
    "Action",
    "Attachment",
    "Chunk",
    "Command",
    "Conversation",
    "Delivery",
    "Entry",
    "Event",
    "Kind",
    "Mailbox",
    "Place",
    "Quota",
    "Receipt",
    "Share",
    "SignOff",
    "Source",
    "Surface",
    "Task",
    "Transcript",
]
