"""Adding, trying and removing destinations. Their URLs are secrets."""

from collections.abc import Sequence

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.accounts.ratelimit import spend
from taskbay.agents.encryption import cipher
from taskbay.agents.models import Agent
from taskbay.audit.log import record
from taskbay.errors import Forbidden, Invalid
from taskbay.notifications import services
from taskbay.notifications.models import Channel

_MOST = 10
_TRIES_PER_MINUTE = 6


def managed_by(user: User) -> QuerySet[Channel]:
    """Their own and, for an admin, those of agents."""
    return Channel.objects.filter(Q(user=user) | Q(user=None) if user.is_admin else Q(user=user))


@transaction.atomic
def add_channel(by: User, owner: Agent | User, url: str, console_url: str) -> Channel:
    destination = services.read_url(url)
    if not (by.is_admin or _is_registered(destination)):
        raise Forbidden(
            "You can add Slack or Teams once an admin has set up a team channel at the same host."
        )
    if owner.channels.count() >= _MOST:
        raise Invalid(f"There can be at most {_MOST} channels. Remove one first.")
    channel = owner.channels.create(
        service=destination.service,
        host=destination.address[:255],
        encrypted_url=cipher().encrypt(url.encode()).decode(),
        console_url=console_url,
    )
    record(by, "channel.added", channel)
    return channel


@transaction.atomic
def remove_channel(by: User, channel: Channel) -> None:
    record(by, "channel.removed", channel)
    channel.delete()


def try_channel(by: User, channel: Channel) -> None:
    spend(f"channel-tries:{by.pk}", _TRIES_PER_MINUTE, "test messages")
    send_to(channel, "Taskbay can reach this channel", "/inbox")


def send_to(channel: Channel, title: str, path: str, lines: Sequence[str] = ()) -> bool:
    """Returns whether it arrived, which the channel's page then shows too."""
    try:
        destination = services.read_url(cipher().decrypt(channel.encrypted_url).decode())
        destination.send(title, (settings.TASKBAY_PUBLIC_URL or channel.console_url) + path, lines)
        channel.error = ""
    except InvalidToken:
        channel.error = "Its URL was stored under another SECRET_KEY. Add it again."
    except (Invalid, services.Undelivered) as error:
        channel.error = str(error)
    Channel.objects.filter(pk=channel.pk).update(tried_at=timezone.now(), error=channel.error)
    return not channel.error


def _is_registered(destination: services.Destination) -> bool:
    """Taskbay calls only hosts that an admin chose, and these two services only at fixed paths."""
    teams = Channel.objects.filter(user=None, service=destination.service, host=destination.address)
    return destination.service in (services.SLACK.name, services.TEAMS.name) and teams.exists()
