import pytest
from django.utils import timezone

from taskbay.agents import jobs, registry
from taskbay.agents.models import Agent

pytestmark = pytest.mark.django_db


def connect(url):
    registry.inspect(agent := Agent(), url)
    registry.connect(agent)
    return agent


def test_a_card_that_is_due_is_refreshed_once(scripted_agent, monkeypatch):
    queued = []
    monkeypatch.setattr(jobs.refresh_card, "delay", queued.append)
    served = scripted_agent()
    agent = connect(served.url)
    jobs.sweep()
    assert queued == []

    Agent.objects.update(card_due_at=timezone.now())
    jobs.sweep()
    jobs.sweep()
    assert queued == [str(agent.pk)]

    served.card["version"] = "2"
    jobs.refresh_card(*queued)
    assert Agent.objects.get().card.version == "2"


def test_the_last_good_card_outlasts_a_bad_one(scripted_agent):
    served = scripted_agent(card_path="/card.json?key=hush")
    agent = connect(served.url + served.card_path)
    good, served.card = served.card, {}
    registry.refresh_card(agent)
    stored = Agent.objects.get()
    assert stored.card.name == "Scripted"
    assert "/card.json is not a usable agent card" in stored.last_error

    served.card = good
    registry.refresh_card(agent)
    assert Agent.objects.get().last_error == ""


def test_a_card_that_is_down_is_not_replaced_by_its_origins(scripted_agent):
    def billing(call):
        if call.path != "/billing/card":
            return call.reply({}, 404)
        return call.reply(host.card | {"name": "Billing"}, answers.pop(0))

    answers = [200, 503]
    host = scripted_agent(billing)
    registry.refresh_card(connect(f"{host.url}/billing/card"))
    stored = Agent.objects.get()
    assert (stored.card.name, "HTTP 503" in stored.last_error) == ("Billing", True)


def test_a_refreshed_card_cannot_move_the_agent(scripted_agent):
    served, elsewhere = scripted_agent(), scripted_agent()
    agent = connect(served.url)
    served.card = elsewhere.card
    registry.refresh_card(agent)
    stored = Agent.objects.get()
    assert stored.interface.url == f"{served.url}/rpc"
    assert elsewhere.url in registry.problems_of(stored)[0]
