from taskbay.agents.models import Agent
from tests.api.wire import audited
from tests.approvals.requests import ask, calls, program, rule, say, served
from tests.tasks.events import report, status


def test_an_agent_is_renamed_and_disabled_and_then_takes_no_work(as_admin):
    route = f"/agents/{served().pk}"
    changed = as_admin(f"PATCH {route}", {"name": "Books", "enabled": False})
    assert (changed["name"], changed["enabled"]) == ("Books", False)
    assert as_admin(f"PATCH {route}", {"a2uiFunctions": True}) == changed | {"a2uiFunctions": True}
    assert audited("agent.changed")[0][1]["fields"] == ["Name", "Enabled"]
    assert "disabled" in as_admin.refused(f"POST {route}/commands", {"text": "Hi"}, 409)


def test_one_refused_setting_keeps_the_others_from_changing(as_admin, agent):
    route = f"PATCH /agents/{agent.pk}"
    as_admin(route, {"name": "New", "discovery": True}, 409)
    as_admin(route, {"name": "New", "origin": "http://127.0.0.1:1"}, 409)
    assert "name" in as_admin.refused(route, {"name": " ", "enabled": False})
    assert list(Agent.objects.values_list("name", "enabled")) == [("Nightly build", True)]
    assert audited("agent.changed") == []


def test_a_new_address_is_checked_and_makes_the_card_due(as_admin):
    route = f"PATCH /agents/{served().pk}"
    as_admin(route, {"cardUrl": "ftp://127.0.0.1:2"}, 400)
    as_admin(route, {"origin": "http://user:secret@127.0.0.1:2"}, 400)
    assert "must match the card" in as_admin.refused(route, {"binding": "HTTP+JSON"})
    assert not Agent.objects.get().card_due_at
    moved = as_admin(route, {"origin": "http://127.0.0.1:2/any/path"})
    assert moved["connection"]["endpoint"] == "http://127.0.0.1:2/"
    assert Agent.objects.get().card_due_at


def test_the_record_names_a_new_origin_of_the_card_but_not_a_key_in_its_url(as_admin):
    as_admin(f"PATCH /agents/{served().pk}", {"cardUrl": "http://127.0.0.1:2/card?key=hush"})
    ((_, detail),) = audited("agent.changed")
    assert detail["card_origin"] == "http://127.0.0.1:2"
    assert "hush" not in str(detail)


def test_only_an_agent_without_a_history_is_deleted(as_admin, admin, agent):
    say(admin, used := served())
    assert "Disable it" in as_admin.refused(f"DELETE /agents/{used.pk}", status=409)
    as_admin(f"DELETE /agents/{agent.pk}", status=204)
    assert (list(Agent.objects.all()), len(audited("agent.deleted"))) == ([used], 1)


def test_a_preview_says_what_a_rule_would_have_done_and_stores_nothing(as_admin, admin):
    agent = program()
    rule(admin, rejected := ask(agent, calls(("refund", {"amount": 5}))), "reject")
    report(agent, status("completed"))
    ask(agent, calls(("refund", {"amount": 500})), task="other")
    rules, draft = f"/agents/{agent.pk}/rules", {"when": "args.amount < 50", "then": "approve"}

    found = as_admin(f"POST {rules}/preview", draft)
    (trial,) = found["touched"]
    assert (found["tried"], trial["approvalId"]) == (2, str(rejected.pk))
    assert (trial["effect"], trial["overrulesPeople"]) == ("approve", True)
    assert as_admin.items(rules) == []

    first = as_admin(f"POST {rules}", {"name": "No", "when": "true", "then": "reject"}, 201)
    assert as_admin(f"POST {rules}/preview", draft)["shadowed"] == 1
    assert as_admin(f"POST {rules}/preview", draft | {"ruleId": first["id"]}) == found
    as_admin(f"POST {rules}/preview", draft | {"when": "("}, 400)
    assert "that asks" in as_admin.refused(f"POST {rules}/preview", draft | {"people": 2})


def test_insights_count_only_what_the_caller_may_read(as_admin, as_operator, admin):
    agent = program()
    rule(admin, ask(agent))
    found = as_admin(f"GET /insights?days=7&agentId={agent.pk}")
    assert (found["totals"]["approved"], found["days"][6]["approved"]) == (1, 1)
    assert [(it["agentId"], it["requests"]) for it in found["waits"]] == [(str(agent.pk), 1)]
    assert not any(as_operator("GET /insights")["totals"].values())
    as_operator(f"GET /insights?agentId={agent.pk}", status=404)
