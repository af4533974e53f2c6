"""Emails that carry a link into an account. They are never stored, and so never tried again."""

import logging

from django.conf import settings
from django.urls import reverse

from taskbay.accounts import invitations, resets
from taskbay.accounts.models import Invitation, User
from taskbay.accounts.ratelimit import spend
from taskbay.background import hurry
from taskbay.errors import Invalid
from taskbay.notifications import services

logger = logging.getLogger(__name__)

REQUESTS_A_MINUTE = 5


# The secret is in the query, since an error's line in the log names the path.
def invitation_path(secret: str) -> str:
    return f"{reverse('join')}?token={secret}"


def reset_path(secret: str) -> str:
    return f"{reverse('reset_password')}?token={secret}"


def send_invitation(invitation: Invitation, link: str) -> str:
    """Returns why it was not sent, or nothing if it was. Call it outside a transaction."""
    lines = (
        f"{invitation.invited_by.username} has invited you to Taskbay.",
        f"Open this link to join. It works once, for {invitations.LIFETIME.days} days.",
    )
    return _send(invitation.email, "You are invited to Taskbay", link, lines)


def ask_for_reset(typed: str, address: str) -> None:
    """A job looks for the account, so that the answer takes as long without one."""
    spend(f"reset-requests:{address}", REQUESTS_A_MINUTE, "requests")
    hurry("taskbay.notifications.jobs.send_resets", typed)


def send_reset(user_id: int) -> None:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if not (user and resets.is_by_email() and user.email != user.unproven_email):
        return
    link = settings.TASKBAY_PUBLIC_URL + reset_path(resets.issue(user, by=None))
    lines = (
        f"Someone asked to reset the password of {user.username} in Taskbay.",
        "If that was not you, ignore this email: nothing has changed.",
        "Open this link to choose a new password. It works once, for a day.",
    )
    _send(user.email, "Reset your Taskbay password", link, lines)


def _send(to: str, title: str, link: str, lines: tuple[str, ...]) -> str:
    if not settings.TASKBAY_MAIL_URL:
        return "No mail server is set up."
    if not to:
        return "There is no address to send it to."
    try:
        services.read_url(settings.TASKBAY_MAIL_URL, to=to).send(title, link, lines)
    except (Invalid, services.Undelivered) as error:
        logger.warning("An email was not sent through TASKBAY_MAIL_URL: %s", error)
        return str(error)
    return ""
