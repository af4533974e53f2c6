"""The parts of the manual that are made from the code. `make docs` writes them."""

import argparse
import ast
import re
from collections import defaultdict
from itertools import takewhile

from django.core.management import get_commands, load_command_class

from taskbay.api.urls import api
from tests.support.processes import ROOT

GENERATED = re.compile(r"(?<=<!-- Written by `make docs`\. -->\n).*?(?=<!-- End\. -->)", re.DOTALL)
READERS = {"text", "items", "url", "choice", "flag", "number"}
# A variable is under the first heading that has a pattern for its name.
GROUPS = {
    "The store": "DATA_DIR|SECRET_KEY|DATABASE|REDIS|RETENTION|LEASE",
    "Files in S3": "_S3_",
    "The network": "PUBLIC_URL|PROXIES|PER_MINUTE",
    "Agents": "AGENT|CARD|LINK_HOSTS|AGUI",
    "Notifications": "MAIL|SLACK|GATHER",
    "Single sign-on": "_OIDC_",
    "Logs and metrics": "LOG|METRICS|DEBUG",
    "Other settings": "",
}


def table(*rows):
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def either(words):
    *others, last = (f"`{word}`" for word in words)
    return f"{', '.join(others)} or {last}" if others else last


def comment_above(lines):
    above = takewhile(lambda line: line.startswith("#: "), map(str.strip, reversed(lines)))
    return " ".join(line.removeprefix("#: ") for line in reversed([*above]))


def variables():
    """Each variable's name, its comment, and the call that reads it."""
    found = {}
    for path in sorted((ROOT / "taskbay/settings").glob("*.py")):
        lines = path.read_text().splitlines()
        nodes = [node for node in ast.walk(ast.parse("\n".join(lines))) if hasattr(node, "lineno")]
        for node in nodes:
            comment = comment_above(lines[: node.lineno - 1])
            match node:
                case ast.Call(ast.Attribute(ast.Name("env"), how), [ast.Constant(name), *_]):
                    if how in READERS and (comment or name not in found):
                        found[name] = comment, node
                case ast.Assign([ast.Name("TASKBAY_DATA_DIR" as name)]):  # Read before settings.
                    found[name] = comment, None
    return found


def kind_and_default(call):
    _, *given = (getattr(each, "value", getattr(each, "id", None)) for each in call.args)
    named = [each.value.value for each in call.keywords if isinstance(each.value, ast.Constant)]
    match call.func.attr:
        case "flag":
            return "`true` or `false`", ["false"]
        case "number":
            return "A whole number" if given[0] == "int" else "A number", given[1:]
        case "choice":
            return either(given), named
        case "url":
            return f"A URL: {either(f'{scheme}://' for scheme in given)}", named
        case "items":
            return "A list", []
    return "Text", given


def settings():
    groups = {heading: [] for heading in GROUPS}
    for name, (comment, call) in sorted(variables().items()):
        assert comment, f"Describe {name} in a `#:` comment above the line that reads it."
        meaning, _, said = comment.partition(" Default: ")
        kind, default = kind_and_default(call) if call else ("Text", [])
        default = said.removesuffix(".") or (either(default) if default else "none")
        heading = next(each for each, pattern in GROUPS.items() if re.search(pattern, name))
        groups[heading].append((f"`{name}`", kind, default, meaning))
    header = "Variable", "Value", "Default", "Meaning"
    return [f"### {heading}\n\n{table(header, *rows)}" for heading, rows in groups.items() if rows]


def usage_of(argument):
    value = "|".join(argument.choices or [argument.metavar or argument.dest.upper()])
    words = " ".join([*argument.option_strings[:1], *([] if argument.nargs == 0 else [value])])
    return words if argument.required else f"[{words}]"


def command(name, app):
    loaded, parser = load_command_class(app, name), argparse.ArgumentParser(add_help=False)
    loaded.add_arguments(parser)
    usage = " ".join(["taskbay", name, *map(usage_of, parser._actions)])
    rows = [
        (f"`{[*each.option_strings, each.dest.upper()][0]}`", each.help % vars(each))
        for each in parser._actions
        if each.help
    ]
    blocks = [f"### {name}", loaded.help, f"```text\n{usage}\n```"]
    return "\n\n".join([*blocks, *([table(("Argument", "Meaning"), *rows)] if rows else [])])


def commands():
    ours = {name: app for name, app in get_commands().items() if app.startswith("taskbay")}
    del ours["createsuperuser"]  # Django documents it.
    return [command(*each) for each in sorted(ours.items())]


def routes():
    groups, document = defaultdict(list), api.get_openapi_schema(path_prefix="/api/")
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            scopes = operation.get("security", document["security"])[0].get("apiToken")
            needs = "A webhook token" if scopes is None else either(scopes) if scopes else "Any"
            first = operation.get("description", "").partition("\n\n")[0]
            said = f"{operation['summary'].capitalize()}. {' '.join(first.split())}".strip()
            groups[operation["tags"][0]].append((f"`{method.upper()} {path}`", needs, said))
    header = "Route", "Scope", "What it does"
    return [f"## {tag}\n\n{table(header, *rows)}" for tag, rows in sorted(groups.items())]


PAGES = {"configuration": settings, "commands": commands, "routes": routes}


def path_of(slug):
    return ROOT / "docs" / f"{slug}.md"


def up_to_date(slug):
    """The page's text, with its generated part as the code has it today."""
    written = "\n\n".join(PAGES[slug]())
    text, places = GENERATED.subn(lambda _: f"\n{written}\n\n", path_of(slug).read_text())
    assert places == 1
    return text
