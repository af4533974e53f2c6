"""Whatever people and an agent do, a question gets at most one answer, and only its own."""

import itertools
import random
from contextlib import suppress
from dataclasses import dataclass

import pytest
from bs4 import BeautifulSoup
from django.db import transaction
from django.test import Client
from django.utils import timezone

from agui.inputs import Resume, RunInput
from agui.runs import start_run
from taskbay.accounts.models import Role
from taskbay.errors import Refusal
from taskbay.protocol.extensions import A2UI, APPROVAL, FORM, FORM_TYPE
from taskbay.protocol.transport import Refused, Unreachable
from taskbay.tasks.commands import mailbox
from taskbay.tasks.models import Command, Delivery, Task
from taskbay.tasks.models.commands import UNDELIVERED
from taskbay.tasks.relay import claims, sender
from tests.a2ui.messages import button, column, create, node, part
from tests.approvals.requests import program, request, say, served
from tests.tasks.events import message, report, snapshot
from tests.tasks.relay.steps import answer, poll, receive

pytestmark = [pytest.mark.slow, pytest.mark.one_profile]

EXTENSIONS = (FORM, APPROVAL, A2UI[0])
NOTE = {"schema": {"type": "object", "properties": {"note": {"type": "string"}}}}
CONTROLS = {
    "words": lambda n: [],
    "form": lambda n: [{"data": NOTE, "mediaType": FORM_TYPE}],
    "surface": lambda n: [part([create(f"s{n % 2}"), _surface(f"s{n % 2}")])],
    "tree": lambda n: [part(node("card", node("button", label="Go", action="go")))],
    "approval": lambda n: [request(title=f"Request {n}")],
}
FATES = ["arrives", "arrives", "refused", "unreachable", "lost", "unacknowledged"]
SEEDS, STEPS = 12, 25


def _surface(name):
    drawn = column(*button("go", "Go"))
    drawn["updateComponents"]["surfaceId"] = name
    return drawn


@dataclass
class Tab:
    """A page as it was when someone last looked, and the question that the agent had put then."""

    question: int
    page: BeautifulSoup
    task: dict


class Team:
    """Two people and an agent, which takes any message that reaches it for its answer."""

    def __init__(self, users, has_card, seed):
        self.users, self.has_card, self.die = users, has_card, random.Random(seed)
        self.clients = [Client(headers={"HX-Request": "true"}) for _ in users]
        self.keys = map(str, itertools.count())
        self.question, self.waits, self.said, self.history = 0, False, None, []
        self.meant_for, self.answers, self.delivered = {}, {}, []

    def step(self):
        weights = {
            self.agent_asks: 1 if self.waits else 12,
            self.agent_repeats_itself: 1 if self.waits else 0,
            self.relay_runs: 2,
            self.people_reply: 4,
            self.someone_sends_again_or_withdraws: 3,
        }
        self.die.choices(list(weights), weights.values())[0]()
        can_answer = Command.objects.unsettled().exists() or Task.objects.get().is_waiting
        assert can_answer or not self.waits, "The agent waits, and nobody can answer."

    # The agent

    def ask(self):
        self.question, self.waits = self.question + 1, True
        kind = self.die.choice(list(CONTROLS))
        self.parts = [f"Question {self.question}", *CONTROLS[kind](self.question)]
        self.said = message(*self.parts, id=next(self.keys))

    def state(self):
        state, said = ("input-required", self.said) if self.waits else ("working", None)
        event = snapshot(state, said=said, history=self.history)
        event["task"]["contextId"] = "thread"
        return event

    def tell(self):
        if self.has_card:
            poll(self.task, self.state())
        else:
            report(self.agent, self.state())

    def hear(self, command):
        meant = self.meant_for[command.pk]
        assert meant == self.question, f"An answer to {meant} reached question {self.question}."
        assert meant not in self.answers, f"Question {meant} was answered twice."
        self.answers[meant], self.waits = command.pk, False
        self.history.append(message("…", id=str(command.pk), role="ROLE_USER"))
        self.delivered.append(command)

    def begin(self):
        for client, user in zip(self.clients, self.users, strict=True):
            client.force_login(user)
        self.ask()
        if self.has_card:
            self.agent = served(*({"uri": each} for each in EXTENSIONS))
            self.meant_for[say(self.users[0], self.agent).pk] = 0
            self.task = answer(self.state())
        else:
            self.agent = program(*EXTENSIONS)
            self.task = report(self.agent, self.state())
        self.tabs = [self.look()] * 2

    def agent_asks(self):
        """It may well have changed its mind about a question that is still open."""
        self.ask()
        self.tell()

    def agent_repeats_itself(self):
        self.said = message(*self.parts, id=next(self.keys))
        self.tell()

    # The network

    def relay_runs(self):
        fate = self.die.choice(FATES)
        if not self.has_card:
            collected = mailbox.collect(self.agent, 0)[0] if fate == "arrives" else []
            for command in collected:
                if command.pk not in self.answers.values():
                    self.hear(command)
            return
        Command.objects.filter(status=Delivery.PENDING).update(due_at=timezone.now())
        for command in claims.claim_due(0).commands:
            if fate == "arrives":
                self.hear(command)
                receive(command, self.state())
                continue
            errors = {"refused": Refused("No"), "unreachable": Unreachable("Down")}
            sender._end_without_task(command, errors.get(fate))
            if fate == "unacknowledged":
                self.hear(command)
                self.tell()

    # The people

    def look(self):
        client = self.clients[0]
        page = client.get(self.task.conversation.get_absolute_url()).content
        task = client.get(f"/api/tasks/{self.task.pk}").json()
        return Tab(self.question, BeautifulSoup(page, "html.parser"), task)

    def note_sent(self, question):
        for pk in Command.objects.exclude(pk__in=self.meant_for).values_list("pk", flat=True):
            self.meant_for[pk] = question

    def people_reply(self):
        if self.die.random() < 0.7:
            fresh = self.look()
            self.tabs = [self.die.choice([tab, fresh, fresh]) for tab in self.tabs]
        for person in self.die.choices([0, 1], k=2):
            tab = self.tabs[person]
            if routes := list(self.routes(tab, self.clients[person], self.users[person])):
                self.die.choice([routes[0], *routes])()
                self.note_sent(tab.question)
            if self.die.random() < 0.5:
                self.relay_runs()
                self.someone_sends_again_or_withdraws()

    def routes(self, tab, client, user):
        """Each way to answer that the tab offers."""
        page, key = tab.page, next(self.keys)

        def post(path, fields, **options):
            def send():
                assert client.post(path, fields, **options).status_code in (200, 201, 202, 204, 409)

            return send

        for form in page.select("form.surface"):
            for go in form.select("button[name]:not([disabled])"):
                fields = {each["name"]: each["value"] for each in form.select("input[name]")}
                yield post(form["hx-post"], fields | {"button": go["value"], "key": key})
        for form in page.select("form[data-view=form]"):
            yield post(form["hx-post"], {"field-0": "yes"})
        as_json = {"content_type": "application/json", "headers": {"Idempotency-Key": key}}
        for link in page.select("#held a"):
            verdict = {"outcome": "approve", "expectedRevision": 1}
            yield post(f"/api{link['href']}/decisions", verdict, **as_json)
        if not (question := tab.task["question"]):
            return
        for option in page.select(f"option[value^='{self.task.pk}']"):
            fields = {"text": "yes", "key": key, "reply_to": option["value"]}
            yield post(page.select_one("#composer")["action"], fields)
        body = {"text": "yes", "questionId": question["id"]}
        yield post(f"/api/agents/{self.agent.pk}/commands", body, **as_json)
        yield lambda: self.resume(user, question["id"], key)

    def resume(self, user, interrupt_id, key):
        resume = Resume(interrupt_id=interrupt_id, cancels=False, payload={"note": "yes"})
        with suppress(Refusal):
            start_run(user, self.agent, RunInput(thread_id="thread", run_id=key, resume=resume))

    def someone_sends_again_or_withdraws(self):
        commands = Command.objects.filter(status__in=[*UNDELIVERED, Delivery.PENDING])
        for command in commands.order_by("-position")[: self.die.randint(1, 3)]:
            if command.is_withdrawable and self.die.random() < 0.5:
                self.act(command, f"/api/commands/{command.pk}/withdraw")
            if command.outcome:
                approval = command.metadata["approval"]["requestId"]
                self.act(command, f"/api/approvals/{approval}/redeliver")
            elif self.die.random() < 0.8:
                self.act(command, f"/api/commands/{command.pk}/send-again")
        if self.die.random() < 0.5:
            self.relay_runs()

    def act(self, command, path):
        assert self.die.choice(self.clients).post(path).status_code in (200, 202, 409)
        self.note_sent(self.meant_for[command.pk])


@pytest.mark.parametrize("has_card", [True, False])
def test_each_question_gets_at_most_one_answer_and_only_its_own(make_user, settings, has_card):
    settings.TASKBAY_SENDS_PER_MINUTE = 100_000
    users, delivered = [make_user(name, Role.ADMIN) for name in ("first", "second")], []
    for seed in range(SEEDS):
        with transaction.atomic():
            team = Team(users, has_card, seed)
            team.begin()
            for _ in range(STEPS):
                team.step()
            delivered += team.delivered
            transaction.set_rollback(True)
    routes = {(bool(each.outcome), each.structured, bool(each.surface_id)) for each in delivered}
    assert len(routes) == 4, "Words, a form, a press and a decision should each have arrived."
    assert any(each.repeats_id for each in delivered)
