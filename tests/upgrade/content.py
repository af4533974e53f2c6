"""What the released program stores. To add a kind, add a function.

Whatever the API, the exports and the downloads give for it is compared without being named here.
`site.expect` adds words that a page must show, before the upgrade and after.
"""

import random

from taskbay.demo import media
from tests.support.api import body_of
from tests.support.scripted import ScriptedAgent, chunk, status_update, task
from tests.support.waiting import wait_for
from tests.upgrade import agents
from tests.upgrade.agents import CalledAgent, artifact, text, update
from tests.upgrade.site import page_of

KINDS = []


def kind(function):
    KINDS.append(function)
    return function


@kind
def streamed_answer(site):
    def answer(call):
        pieces = map(chunk, ["The **quokka** ", "said ha", "ha", "ha."])
        call.stream({"task": task()}, *pieces, status_update("completed"))

    agent = site.connect(ScriptedAgent(answer, name="Storyteller"))
    done = site.api.wait_for_state(site.api.start(agent, "Tell of a marsupial"), "completed")
    site.post(f"{page_of(done)}/rename", title="Bedtime story")
    site.expect(done, "Bedtime story", "Tell of a marsupial", "The quokka said hahaha.")
    site.expect("/search?q=quokka", "said hahaha")
    site.expect("/conversations", "Bedtime story")


@kind
def direct_message(site):
    message = {"messageId": "m1", "role": "ROLE_AGENT", "parts": [text("Grüße, 世界")]}
    remote = ScriptedAgent(lambda call: call.result({"message": message}), streaming=False)
    site.expect(site.api.settled(site.send(site.connect(remote), "Hello")), "Grüße, 世界")


@kind
def awkward_data(site):
    data = {"huge": 10**40 + 1, "tiny": 1e-300, "nul": "a\0b", "half": "\ud800", "key\0": None}
    result = artifact("Readings", {"data": data}, text("Before\0after \udc00 the wombat"))
    done = site.report(site.program("Meter"), result, update("completed"))
    site.expect(done, "Readings", str(data["huge"]), "the wombat")
    site.expect("/search?q=wombat", "Meter")


@kind
def files_and_urls(site):
    parts = [
        site.file(random.Random(0).randbytes(2_500_000), "dump.bin"),
        site.file(b"city,people\nOuagadougou,2453496\n", "cities.csv", "text/csv"),
        site.file(media.png(), "chart.png", "image/png"),
        site.file(media.pdf(pages=2), "report.pdf", "application/pdf"),
        {"url": "https://example.com/manual.html", "filename": "manual.html"},
    ]
    done = site.report(site.program("Archivist"), artifact("Files", *parts), update("completed"))
    wait_for(lambda: site.page(page_of(done)).find("img", alt="Page 2"), "the PDF's pages")
    site.expect(done, "dump.bin", "Ouagadougou", "chart.png", "2 pages", "example.com")


@kind
def file_from_a_person(site):
    agent = site.connect(CalledAgent())
    command = site.api.command(agent, parts=[site.file(b"\0\xffupload", "upload.bin")])
    site.expect(site.api.settled(command), "upload.bin")


@kind
def reasoning_and_tools(site):
    result = {"id": "call-1", "name": "look_up", "response": {"stock": 7}}
    done = site.report(
        site.program("Thinker"),
        update("working", text("Counting the shelves")),
        update("working", text("The ledger will know", metadata={"adk_thought": True})),
        update("working", agents.adk_call("look_up", {"item": "nails"})),
        update("working", {"data": result, "metadata": {"adk_type": "function_response"}}),
        update("completed", text("Seven are left.")),
    )
    site.expect(done, "Counting the shelves", "The ledger will know", "look_up", "Seven are left.")


@kind
def answered_form_surface_and_tree(site):
    for part, label, button in [
        (agents.form("Scale the service"), "Replicas", "Submit"),
        (agents.surface("Table number", "Book"), "Table number", "Book"),
        (agents.tree("Batch size", "Proceed"), "Batch size", "Proceed"),
    ]:
        agent = site.program(f"Asker of {label}")
        asked = site.report(agent, update("input_required", part))
        site.fill_in(asked, label, "4711", button)
        assert len(site.collect(agent)) == 1
        site.expect(site.report(agent, update("completed")), "4711")


@kind
def patched_tree(site):
    card = {
        "type": "card",
        "title": "Moving orders",
        "children": [{"type": "badge", "label": "No"}],
    }
    patch = {"update": {"path": "children[0].label", "value": "All rows copied"}}
    events = [update("working", agents.drawing(each)) for each in (card, patch)]
    done = site.report(site.program("Mover"), *events, update("completed"))
    site.expect(done, "Moving orders", "All rows copied")


@kind
def failed_task_and_its_notifications(site):
    agent = site.program("Backups")
    site.api.grant(agent, "olga")
    site.post("/settings/notifications", by="olga", listed=["failure", "question", "assignment"])
    hook = site.channel(agent)
    failed = site.report(agent, update("failed", text("The disk is full.")))
    wait_for(lambda: hook.calls, "the notification")
    site.expect(failed, "The disk is full.")
    site.expect("/notifications", "Backups")
    site.expect(f"/agents/{agent['id']}/channels", "127.0.0.1")


@kind
def cancelled_and_closed_tasks(site):
    agent = site.connect(CalledAgent("input_required", text("Which one?")))
    cancelled, closed = (site.api.start(agent, words) for words in ("To cancel", "To close"))
    site.api.cancel(agent, cancelled)
    site.api.wait_for_state(cancelled, "canceled")
    body_of(site.api.post(f"/api/tasks/{closed['id']}/close"))
    site.expect("/inbox?view=done", "To cancel", "To close")


@kind
def refused_message(site):
    agent = site.connect(ScriptedAgent(lambda call: call.error(-32602, "Not on Sundays")))
    site.expect(site.api.settled(site.send(agent, "Work today")), "Not on Sundays")


@kind
def team_and_grants(site):
    form = "/admin/accounts/team/add/"
    site.post(form, name="Auditors", members=site.choices(form, "members")["vera"])
    agent = site.program("Payroll")
    grant = {"team": "Auditors", "level": "read"}
    body_of(site.api.post(f"/api/agents/{agent['id']}/grants", json=grant), 201)
    site.report(agent, update("completed", text("Everyone is paid.")))
    site.expect(f"/agents/{agent['id']}/access", "Auditors")
    site.expect("/admin/accounts/user/", "olga", "vera")


@kind
def assignment(site):
    agent = site.program("Triage")
    site.api.grant(agent, "olga")
    asked = site.report(agent, update("input_required", text("Whose is this?")))
    site.post(f"/inbox/{asked['id']}/assign", username="olga")
    site.expect(f"/tasks/{asked['id']}/holder", "olga")
    site.expect("/inbox", "Whose is this?")


@kind
def decided_approvals(site):
    edit = {"kind": "send_message", "text": "Ship build 43"}
    for outcome, fields in [("approve", {}), ("edit", {"action": edit}), ("reject", {})]:
        agent = site.program(f"Releases to {outcome}")
        request = agents.approval_request("Release", "Ship build 42")
        asked = site.report(agent, update("input_required", request))
        decided = site.decide(asked, outcome, rationale=f"Reasons to {outcome}", **fields)
        assert len(site.collect(agent)) == 1
        site.expect(
            f"/approvals/{decided['approval']['id']}", f"Reasons to {outcome}", "Ship build"
        )
    site.expect("/audit", "Release")
