"""Brings Slack's messages up to date.

One job sends at a time, under a lease on the installation, and it reads each message's state just
before its call. So no update overtakes another, and one place keeps to Slack's rate limits.
"""

import logging
import time
import uuid
from datetime import timedelta

from django.utils import timezone

from taskbay.background import contained
from taskbay.db.reads import snapshot
from taskbay.protocol import exactjson
from taskbay.protocol.exactjson import JsonObject
from taskbay.slack import api
from taskbay.slack.cards import Card, card_of
from taskbay.slack.models import Installation, Message, Route

logger = logging.getLogger(__name__)

POST_SECONDS = 1.0  # Between two new messages in one channel.
OUTAGE_SECONDS = 5
LONGEST_RETRY_SECONDS = 300
MOST_ATTEMPTS = 2000  # About a week.

_TURN_SECONDS = 5
_LEASE = timedelta(seconds=6 * api.TIMEOUT_SECONDS)
_TOO_LONG = {"invalid_blocks", "msg_blocks_too_long", "msg_too_long"}
_TAKEN_DOWN: JsonObject = {"text": "This is no longer shown here.", "blocks": []}


def send_due() -> None:
    """Take a turn at sending, unless another job has it. The sweep finds what is left."""
    lease, now = uuid.uuid4(), timezone.now()
    if not Installation.objects.filter(free_at__lte=now).update(lease=lease, free_at=now + _LEASE):
        return
    rest = 0.0
    try:
        rest = _take_turn(lease)
    finally:
        free_at = timezone.now() + timedelta(seconds=rest)
        Installation.objects.filter(lease=lease).update(lease=None, free_at=free_at)


def post(token: str, channel: str, payload: JsonObject) -> JsonObject:
    inert = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    return api.call(token, "chat.postMessage", channel=channel, **payload, **inert)


def _take_turn(lease: uuid.UUID) -> float:
    """Returns how many seconds the next turn must wait."""
    held = Installation.objects.filter(lease=lease)
    end = time.monotonic() + _TURN_SECONDS
    next_post: dict[str, float] = {}
    while (now := time.monotonic()) < end:
        resting = [channel for channel, at in next_post.items() if at > now]
        due = Message.objects.due().exclude(ts="", channel__in=resting)
        if not (message := due.order_by("due_at").first()):
            if not resting:
                return 0
            time.sleep(0.1)
            continue
        if not (held.update(free_at=timezone.now() + _LEASE) and (app := held.first())):
            return 0
        was_posted = bool(message.ts)
        if rest := _attempt(app, message):
            return rest
        if message.ts and not was_posted:
            next_post[message.channel] = time.monotonic() + POST_SECONDS
    return max([0, *(at - now for at in next_post.values())])


def _attempt(app: Installation, message: Message) -> float:
    """Returns how many seconds Slack must be left alone. The message is due again unless sent."""
    unchanged = Message.objects.filter(pk=message.pk, version=message.version)
    delay = timedelta(seconds=min(2 ** (message.attempts + 1), LONGEST_RETRY_SECONDS))
    retry_at = timezone.now() + delay if message.attempts < MOST_ATTEMPTS else None
    unchanged.update(attempts=message.attempts + 1, due_at=retry_at)
    with contained(str(message)):
        with snapshot():
            card = card_of(message, app)
        routes = Route.objects.filter(agent=message.conversation.agent_id, channel=message.channel)
        try:
            has_called = _bring_up_to_date(app, message, card)
        except api.Failure as failure:
            if failure.wait:  # That says nothing of the message, which keeps its place.
                unchanged.update(attempts=message.attempts, due_at=message.due_at)
                return failure.wait
            if not message.attempts:
                logger.warning("%s was not sent, and will be tried again: %s", message, failure)
            routes.update(error=str(failure))
            return OUTAGE_SECONDS if failure.is_outage else 0
        unchanged.update(attempts=0, due_at=None, is_open=bool(card and card.is_open))
        if has_called:
            routes.exclude(error="").update(error="")
    return 0


def _bring_up_to_date(app: Installation, message: Message, card: Card | None) -> bool:
    """Returns whether that took a call."""
    digest = exactjson.digest(card.payload) if card else ""
    if not (message.ts or (card and card.is_open)) or (card and digest == message.digest):
        return False
    token = api.decrypted(app.encrypted_bot_token)
    row = Message.objects.filter(pk=message.pk)
    row.update(digest="")  # A call whose answer is lost may still have changed it.
    try:
        if card:
            _show(token, message, card)
        else:
            _take_down(token, message)
    except api.Failure as failure:
        if failure.code != "message_not_found":
            raise
        message.ts = digest = ""  # Someone deleted it. If it is still open, a change posts it anew.
    row.update(channel=message.channel, ts=message.ts, digest=digest)
    return True


def _show(token: str, message: Message, card: Card) -> None:
    try:
        _write(token, message, card.payload)
    except api.Failure as failure:
        if failure.code not in _TOO_LONG:
            raise
        _write(token, message, card.shortened().payload)


def _write(token: str, message: Message, payload: JsonObject) -> None:
    if message.ts:
        api.call(token, "chat.update", channel=message.channel, ts=message.ts, **payload)
    else:
        message.ts = post(token, message.channel, payload)["ts"]


def _take_down(token: str, message: Message) -> None:
    try:
        api.call(token, "chat.delete", channel=message.channel, ts=message.ts)
    except api.Failure as failure:
        if failure.code not in ("cant_delete_message", "compliance_exports_prevent_deletion"):
            raise
        _write(token, message, _TAKEN_DOWN)
    else:
        message.ts = ""
