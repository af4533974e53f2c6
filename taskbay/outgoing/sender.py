"""Makes one attempt at a delivery, and leaves it due again if that fails or the worker dies."""

import asyncio
import logging
import random
from dataclasses import dataclass
from datetime import timedelta
from http import HTTPStatus
from uuid import UUID

import httpx
from asgiref.sync import async_to_sync
from cryptography.fernet import InvalidToken
from django.db import transaction
from django.utils import timezone

from taskbay import background
from taskbay.audit.log import record
from taskbay.outgoing.models import TEST, Delivery, Endpoint
from taskbay.outgoing.signatures import signed_headers
from taskbay.protocol import transport
from taskbay.turns import release_connection

logger = logging.getLogger(__name__)

SEND_SECONDS: float = 15
# The wait after each attempt but the last. They add up to about two days.
RETRIES = [
    timedelta(seconds=5),
    *(timedelta(minutes=minutes) for minutes in (1, 5, 30)),
    *(timedelta(hours=hours) for hours in (2, 5, 14, 24)),
]
LONGEST_ASKED_WAIT = timedelta(hours=6)
TURNED_OFF = "The webhook was turned off before this arrived."

_JITTER = 0.2
_IF_LOST = timedelta(seconds=2 * SEND_SECONDS)
_UNREADABLE = "Its URL or secret was stored under another SECRET_KEY. Replace both."


@dataclass(frozen=True, slots=True)
class _Result:
    error: str
    status_code: int | None = None
    asked_wait: timedelta = timedelta()


def hurry(delivery: Delivery) -> None:
    background.hurry("taskbay.outgoing.jobs.deliver", str(delivery.pk), delivery.attempts)


def deliver(delivery_id: UUID, attempt: int) -> None:
    """Make the attempt that follows so many earlier ones, unless another job has."""
    unclaimed = Delivery.objects.filter(pk=delivery_id, attempts=attempt, due_at__isnull=False)
    if not (delivery := unclaimed.first()):
        return
    if not (endpoint := Endpoint.objects.filter(pk=delivery.endpoint_id, enabled=True).first()):
        unclaimed.update(due_at=None, error=TURNED_OFF)
        return
    if not unclaimed.update(attempts=attempt + 1, due_at=timezone.now() + _IF_LOST):
        return
    release_connection()
    result = _send(endpoint, delivery)
    now, wait = timezone.now(), _wait_after(delivery, result)
    with transaction.atomic():
        if result.status_code == HTTPStatus.GONE:
            _turn_off(endpoint)
        Delivery.objects.filter(pk=delivery_id, attempts=attempt + 1).update(
            due_at=now + wait if wait else None,
            tried_at=now,
            status_code=result.status_code,
            error=result.error,
        )
    if result.error and attempt == len(RETRIES):
        logger.warning("Gave up on delivery %s to %s.", delivery_id, endpoint.origin)


def give_up_on(endpoint: Endpoint) -> None:
    """What has yet to arrive stays in the log, from where an admin can deliver it again."""
    endpoint.deliveries.exclude(due_at=None).update(due_at=None, error=TURNED_OFF)


def _wait_after(delivery: Delivery, result: _Result) -> timedelta | None:
    """None if there is to be no further attempt. The delivery is as it was before this one."""
    is_final = result.status_code == HTTPStatus.GONE or delivery.attempts >= len(RETRIES)
    if not result.error or is_final or delivery.type == TEST:
        return None
    return max(RETRIES[delivery.attempts], result.asked_wait) * random.uniform(1, 1 + _JITTER)


def _turn_off(endpoint: Endpoint) -> None:
    """Unless an admin has given it another URL meanwhile."""
    same = Endpoint.objects.filter(pk=endpoint.pk, encrypted_url=endpoint.encrypted_url)
    if same.filter(enabled=True).update(enabled=False, gone=True):
        give_up_on(endpoint)
        record(None, "outgoing_webhook.gone", endpoint, agent=str(endpoint.agent_id))


def _send(endpoint: Endpoint, delivery: Delivery) -> _Result:
    body = delivery.body.encode()
    try:
        headers = signed_headers(str(delivery.pk), body, endpoint.secrets)
        return _result_of(_post(endpoint.url, headers, body))
    except InvalidToken:
        return _Result(_UNREADABLE)
    except TimeoutError:
        return _Result(f"It did not answer within {SEND_SECONDS:g} seconds.")
    except transport.Unreachable as error:
        return _Result(str(error))
    except transport.AgentError:
        return _Result("The connection ended without a readable answer.")


@async_to_sync
async def _post(url: str, headers: dict[str, str], body: bytes) -> httpx.Response:
    """The transport guards the address. The answer's body is never read."""
    async with (
        asyncio.timeout(SEND_SECONDS),
        transport.request(
            "POST",
            url,
            credentials=transport.Credentials(),
            timeout=2 * SEND_SECONDS,
            headers=headers | {"Content-Type": "application/json"},
            body=body,
            follow_redirects=False,
        ) as response,
    ):
        return response


def _result_of(response: httpx.Response) -> _Result:
    code = response.status_code
    if response.is_success:
        return _Result("", code)
    said = f"It answered {code} {httpx.codes.get_reason_phrase(code)}".strip()
    hint = " Redirects are not followed." if response.is_redirect else ""
    seconds = min(transport.asked_wait(response) or 0, LONGEST_ASKED_WAIT.total_seconds())
    return _Result(f"{said}.{hint}", code, timedelta(seconds=seconds))
