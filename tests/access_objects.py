"""The objects that the routes of access_table.py are tried on."""

import hashlib

from django.test import Client

from taskbay.accounts import invitations
from taskbay.accounts.models import ApiToken, Team, User
from taskbay.notifications.models import Channel, Notice, Notification
from taskbay.outgoing import endpoints, events
from taskbay.protocol.extensions import A2UI, APPROVAL, APPROVAL_TYPE
from taskbay.protocol.parts import TextPart
from taskbay.tasks.changes import changing
from taskbay.tasks.commands import outbox
from taskbay.tasks.commands.submit import Submission, submit
from taskbay.tasks.models import Delivery, Kind
from tests.a2ui.messages import part
from tests.tasks.events import artifact, report, status

RULE = {"name": "Never", "when": "false", "then": "ask"}


def furnish(agent, admin, people):
    """Further objects that routes name, by the names that `of` uses."""
    agent.declared_extensions = [A2UI[0], APPROVAL]
    agent.save()
    vars(agent).pop("card", None)
    tree = part({"type": "text", "content": "Classified"})
    drawing = report(agent, status("working", tree, task="drawing"))
    request = {"title": "Classified", "action": {"kind": "send_message", "text": "Classified"}}
    asking = status("input-required", {"data": request, "mediaType": APPROVAL_TYPE}, task="asking")
    pdf = report(agent, artifact({"raw": "JVBERi0xLjcK"}, task="pdf"))
    diagram = report(agent, artifact("```mermaid\npie\n```", task="diagram"))
    waiting = report(agent, status("input-required", "Classified?", task="waiting"))
    reply = Submission(agent=agent, task_id=drawing.pk, parts=(TextPart("Classified"),))
    uncertain = submit(admin, reply)
    # It is off, so that it is never called.
    webhook, _ = endpoints.add_endpoint(agent, "http://127.0.0.1:1/", console_url="", by=admin)
    endpoints.change_endpoint(webhook, enabled=False, by=admin)
    delivery = events.task_ended(waiting).bound_for(webhook)
    delivery.save()
    with changing(drawing.conversation_id) as change:
        outbox.set_status(change, uncertain, Delivery.UNCERTAIN)
    named = User.objects.create(username="named")
    Client().force_login(signed_in := User.objects.create(username="signed-in"))
    return {
        "sign_in": signed_in.sign_ins.get().pk,
        "factor": 0,
        "uncertain": uncertain.pk,
        "surface": drawing.entries.get(kind=Kind.SURFACE).surface.pk,
        "approval": report(agent, asking).approvals.get().pk,
        "pdf": pdf.entries.get(kind=Kind.ARTIFACT).pk,
        "diagram": diagram.entries.get(kind=Kind.ARTIFACT).pk,
        "diagram_digest": hashlib.sha256(b"pie\n").hexdigest(),
        "waiting": waiting.pk,
        "rule": agent.rules.create(**RULE).pk,
        "webhook": webhook.pk,
        "delivery": delivery.pk,
        "first": 0,
        "as_text": "text",
        "user": named.pk,
        "user_token": ApiToken.objects.create(user=named, digest="1").pk,
        "team": Team.objects.create(name="Named").pk,
        "invitation": invitations.invite(by=admin)[0].pk,
        "slack_user": admin.pk,
        "slug": "console",
        "picture": "growth",
        "token": ApiToken.objects.create(user=admin, digest="0").pk,
        "channel": Channel.objects.create(user=admin).pk,
        "notification": Notification.objects.create(user=admin, notice=Notice.objects.first()).pk,
    }
