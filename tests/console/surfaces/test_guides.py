"""The examples in docs/surfaces.md, component-trees.md and rendering.md, as they are written."""

import json
import re
from pathlib import Path
from unittest.mock import ANY

import pytest

from a2ui.tree.registry import COMPONENT_REGISTRY
from taskbay.tasks.commands import outbox
from taskbay.tasks.models import Command
from tests.a2ui.messages import node, part
from tests.console.pages import main_of
from tests.tasks.events import report, status

ROOT = Path(__file__).parents[3]


def blocks(page, language):
    text = (ROOT / "docs" / f"{page}.md").read_text("utf-8")
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [json.loads(each) for each in found] if language == "json" else found


@pytest.fixture
def show(admin_client, agent):
    def show(*drawn):
        event = status("input-required", *map(part, drawn))
        event["statusUpdate"]["contextId"] = "CONTEXT_ID"
        page = main_of(admin_client.get(report(agent, event).conversation.get_absolute_url()))
        return page.select_one("[data-surface]")

    return show


def answer(client, form, field, value):
    assert not form.select("[data-placeholder], [data-skipped]")
    posted = {each["name"]: each["value"] for each in form.select("[name][value]")}
    client.post(form["hx-post"], posted | {form.select_one(field)["name"]: value})
    return outbox.message_of(Command.objects.get()).parts[0].data


def test_the_surface_and_its_action(admin_client, show):
    surface, expected = blocks("surfaces", "json")
    expected[0]["action"]["timestamp"] = ANY
    assert answer(admin_client, show(surface), "[type=number]", "5") == expected


def test_the_tree_and_its_patches(show):
    drawn = show(*blocks("component-trees", "json")[:2])
    assert drawn.progress["value"] == "100"
    assert [each.text for each in drawn.select(".ui-status, .badge")] == [
        "Complete",
        "Pending",
        "Copied",
    ]


def test_the_form_and_its_submit(admin_client, show):
    form, expected = blocks("component-trees", "json")[2:4]
    assert answer(admin_client, show(form), "select", "Monday") == expected


def test_the_langgraph_excerpts_are_the_demo_agents_own_code():
    source = (ROOT / "taskbay/demo/agents/canary_rollout.py").read_text("utf-8")
    node_of_graph, executor = blocks("component-trees", "python")[:2]
    assert node_of_graph in source
    assert executor in source


def test_an_app_registers_a_component(show, settings, tmp_path, monkeypatch, cleanup):
    example = blocks("rendering", "json")[-1]
    assert "not registered" in show(example).text

    templates = tmp_path / "deployments/templates/deployments"
    templates.mkdir(parents=True)
    (templates / "status.html").write_text(*blocks("rendering", "html"))
    (tmp_path / "deployments/apps.py").write_text(blocks("rendering", "python")[0])
    monkeypatch.syspath_prepend(tmp_path)
    cleanup.callback(COMPONENT_REGISTRY.pop, "deployment-status", None)
    settings.INSTALLED_APPS = [*settings.INSTALLED_APPS, "deployments"]

    assert show(example).select_one(".ui").text.split() == ["checkout", "Healthy"]
    marked_up = example | {"service": "<i>x</i>", "children": [node("text", content="inside")]}
    assert show(marked_up).select_one(".ui").text.split() == ["<i>x</i>", "Healthy", "inside"]
    assert "is invalid at “healthy”" in show(example | {"healthy": "yes"}).text
