"""Two frameworks' guides: their files as printed, and their steps in a browser."""

import json
import re
import shlex

import pytest
from playwright.sync_api import expect

from tests.manual.pages import blocks_of, text_of_page
from tests.support.browser import sign_in
from tests.support.peers import python_with
from tests.support.processes import Process, accepts, free_port
from tests.support.server import clean_environment

pytestmark = [pytest.mark.slow, pytest.mark.one_profile]

REFUND = {"order": "A-1001", "amount": 40}


def openai(call):
    if call.json["messages"][-1]["role"] == "tool":
        delta = {"content": "That is settled."}
    else:
        function = {"name": "refund", "arguments": json.dumps(REFUND)}
        call_id = f"call-{len(call.json['messages'])}"
        delta = {"tool_calls": [{"index": 0, "id": call_id, "function": function}]}
    chunk = {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    call.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())


def gemini(call):
    if "functionResponse" in call.json["contents"][-1]["parts"][-1]:
        part = {"text": "That is settled."}
    else:
        part = {"functionCall": {"name": "refund", "args": REFUND}}
    content = {"role": "model", "parts": [part]}
    call.reply({"candidates": [{"content": content, "finishReason": "STOP"}]})


def serve(slug, folder, port, model_url):
    install, command = (
        shlex.split(block.splitlines()[-1].replace("8001", port)) for block in blocks_of(slug, "sh")
    )
    python = python_with(f"{slug}-guide", install[2:])
    for language, name in {"python": "shop.py", "json": "langgraph.json"}.items():
        for block in blocks_of(slug, language)[:1]:
            (folder / name).write_text(block.replace("8001", port))
    env = clean_environment(
        OPENAI_BASE_URL=model_url,
        OPENAI_API_KEY="none",
        GOOGLE_GEMINI_BASE_URL=model_url,
        GOOGLE_API_KEY="none",
        LANGGRAPH_CLI_NO_ANALYTICS="1",
        LANGGRAPH_NO_VERSION_CHECK="true",
    )
    program = python.with_name(command[0])
    return Process([program, *command[1:]], folder.with_suffix(".log"), env=env, cwd=folder)


@pytest.mark.parametrize(("slug", "model"), [("adk", gemini), ("langgraph", openai)])
def test_only_the_approved_call_runs(slug, model, scripted_agent, server, page, tmp_path, cleanup):
    text = " ".join(text_of_page(slug).split())

    def press(label, role="button"):
        assert f"**{label}**" in text
        page.get_by_role(role, name=label, exact=True).last.click()

    def ask_for_a_refund():
        page.locator("#composer-text").fill("Refund 40 euros on order A-1001")
        page.keyboard.press("Enter")
        press("Review the request", "link")

    (folder := tmp_path / "shop").mkdir()
    port = free_port()
    shop = serve(slug, folder, str(port), scripted_agent(model).url)
    cleanup.callback(shop.stop)
    shop.wait_until(lambda: accepts(port))

    sign_in(page, server)
    press("Agents", "link")
    press("Connect an agent", "link")
    page.get_by_label("Agent URL", exact=True).fill(f"http://127.0.0.1:{port}")
    press("Read the card")
    press("Connect")
    press("New conversation", "link")

    ask_for_a_refund()
    press("Approve")
    press("Open conversation", "link")
    expect(page.get_by_text("That is settled.")).to_have_count(1)

    ask_for_a_refund()
    page.get_by_label("Reason").fill("Once is enough.")
    press("Reject")
    press("Open conversation", "link")
    expect(page.get_by_text("That is settled.")).to_have_count(2)
    assert re.findall(r"^Refunded .*", shop.output, re.MULTILINE) == [
        "Refunded 40 euros on order A-1001."
    ]
