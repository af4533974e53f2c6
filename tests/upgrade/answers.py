"""All that a program answers about a store, and how a later answer may differ from an earlier."""

import json
import re
from decimal import Decimal

from bs4 import BeautifulSoup

from tests.upgrade.site import USERS

LISTS = ["/api/agents", "/api/approvals", "/api/conversations", "/api/tasks"]
ALL = "?limit=200"
PAGES = """
    /agents /audit /conversations /inbox /inbox?view=active /inbox?view=mine /notifications
    /settings /settings/notifications /settings/tokens /tasks
"""
_DOWNLOAD = re.compile(r"/api/artifacts/[0-9a-f]{64}|/entries/\d+/parts/\d+/download")


def explore(site):
    """Ask for everything that the store holds. Returns responses by subject, user and path."""
    answers = {each: {} for each in ("api", "events", "pages", "exports", "downloads")}

    def get(subject, path, user="admin"):
        if (user, path) not in answers[subject]:
            answers[subject][user, path] = _get(site.apis, site.sessions, user, path)
        response = answers[subject][user, path]
        assert response.status_code == 200, f"{path}: {response.status_code}"
        return response

    for user in USERS:
        for path in "/api/me", *(each + ALL for each in LISTS):
            assert not get("api", path, user).json().get("next"), f"{path} has outgrown one page."
    agents, approvals, conversations, tasks = (
        answers["api"]["admin", path + ALL].json()["items"] for path in LISTS
    )
    for agent in agents:
        get("api", f"/api/agents/{agent['id']}/grants")
    for approval in approvals:
        get("pages", f"/approvals/{approval['id']}")
    for conversation in conversations:
        page = f"/conversations/{conversation['id']}"
        get("api", f"/api{page}")
        get("pages", page)
        get("exports", f"{page}/export.json")
        get("exports", f"{page}/export.md")
    for task in tasks:
        if task["finishedAt"]:
            get("events", f"/api/tasks/{task['id']}/events")
    # These say again what the lists and the conversations say, so one of each sort will do.
    for path, items, sort in ("/agents", agents, "hasCard"), ("/tasks", tasks, "state"):
        for item in {each[sort]: each for each in items}.values():
            get("api", f"/api{path}/{item['id']}")
            get("pages", f"{path}/{item['id']}")
    for command in site.commands:
        get("api", f"/api/commands/{command['id']}")
    admin_lists = [link["href"] for link in site.page("/admin/").select("#content-main th a")]
    for path in *PAGES.split(), *site.words, *admin_lists:
        get("pages", path)
    get("exports", "/audit.csv")
    texts = [response.text for each in ("api", "pages") for response in answers[each].values()]
    for path in sorted(set(_DOWNLOAD.findall(" ".join(texts)))):
        get("downloads", path)
    return answers


def ask_again(old, apis, sessions):
    """The same requests, and one for each file that came after them."""
    asked = {subject: list(responses) for subject, responses in old.answers.items()}
    asked["downloads"] += [("admin", path) for path in old.site.files]
    return {
        subject: {each: _get(apis, sessions, *each) for each in dict.fromkeys(requests)}
        for subject, requests in asked.items()
    }


def _get(apis, sessions, user, path):
    return (apis if path.startswith("/api/") else sessions)[user].get(path)


def json_of(text):
    return json.loads(text, parse_float=Decimal)


def events_of(response):
    return [json_of(line[5:]) for line in response.text.split("\n") if line.startswith("data:")]


def words_of(response):
    """A page's text, with what its fields hold."""
    page = BeautifulSoup(response.text, "html.parser")
    content = page.main or page
    values = [field.get("value", "") for field in content("input") if field.get("type") != "hidden"]
    return " ".join(" ".join([content.get_text(), *values]).split())


def losses(old, new, where=""):
    """Where one JSON value says less than another, or something else. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from losses(value, new.get(key, ...), f"{where}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from losses(*pair, f"{where}[{index}]")
    elif (type(old), old) != (type(new), new):
        yield f"{where} was {old!a:.300} and is {'gone' if new is ... else ascii(new):.300}"
