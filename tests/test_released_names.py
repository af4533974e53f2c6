"""A program that was written against a release still finds all that it imports and calls."""

import ast
import inspect
import re
import subprocess
import sys
import tarfile
from importlib import import_module
from importlib.machinery import PathFinder
from io import BytesIO
from pkgutil import resolve_name

import pytest
from django.template import Context, Template

from taskbay import moved
from tests.support.processes import ROOT

RELEASES = ["664abd0"]
PACKAGES = ["a2ui", "agui", "artifacts", "console", "taskbay"]
# Importing these starts a program, or needs other settings.
APART = ("taskbay.demo.settings", "taskbay.sso.")


@pytest.fixture(scope="module", params=RELEASES)
def released(request, find_program):
    """The syntax tree of each module, by name."""
    git = find_program("git")
    archive = subprocess.check_output([git, "archive", request.param, *PACKAGES], cwd=ROOT)
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        sources = {f.name: files.extractfile(f).read() for f in files if f.name.endswith(".py")}
    return {
        path.removesuffix(".py").removesuffix("/__init__").replace("/", "."): ast.parse(source)
        for path, source in sources.items()
    }


def defined_in(body):
    for node in body:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield node.name, node
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target, value=ast.expr()):
                names = target.elts if isinstance(target, ast.Tuple) else [target]
                yield from ((each.id, node) for each in names if isinstance(each, ast.Name))


def breaks_in(body, owner, path):
    for name, node in defined_in(body):
        if name.startswith("_") or name in ("logger", "Meta") or is_type_variable(node):
            continue
        is_field = name in getattr(owner, "__annotations__", ()) or name in fields_of(owner)
        if not hasattr(owner, name):
            yield from [] if is_field else [f"{path}.{name} is gone"]
        elif isinstance(node, ast.ClassDef):
            yield from breaks_in(node.body, getattr(owner, name), f"{path}.{name}")
        elif hasattr(node, "args") and not takes(
            node.args, inspect.getattr_static(owner, name, None) or getattr(owner, name)
        ):
            yield f"{path}.{name} takes other arguments"


def is_type_variable(node):
    return isinstance(node, ast.Assign) and ast.unparse(node.value).startswith("TypeVar(")


def fields_of(owner):
    return [*getattr(owner, "base_fields", ()), *getattr(owner, "model_fields", ())]


def takes(old, function):
    """Whether it can be called with the fewest and the most of them, by position or by name."""
    if not inspect.isfunction(function := getattr(function, "__func__", function)):
        return True
    unnamed, named = ([each.arg for each in kind] for kind in (old.posonlyargs, old.args))
    names = [*unnamed, *named]
    keywords = dict(zip((each.arg for each in old.kwonlyargs), old.kw_defaults, strict=True))
    required = {name: None for name, default in keywords.items() if not default}
    signature = inspect.signature(function)
    try:
        signature.bind(*names[: len(names) - len(old.defaults)], **required)
        signature.bind(*names, **keywords)
        signature.bind(*unnamed, **dict.fromkeys(named), **keywords)
    except TypeError:
        return False
    return list(signature.parameters)[len(unnamed) : len(names)] == named


def test_every_name_imports_and_takes_its_arguments(released):
    breaks = []
    for name, tree in released.items():
        if name.startswith(APART):
            assert (ROOT / f"{name.replace('.', '/')}.py").exists() or name in moved.MODULES
            continue
        try:
            breaks += breaks_in(tree.body, import_module(name), name)
        except ModuleNotFoundError:
            breaks.append(f"{name} is gone")
    assert not breaks, "Keep these, or list them in taskbay/moved.py:\n" + "\n".join(breaks)


def test_each_name_that_the_manual_calls_public_is_there():
    table = re.findall(r"^\|.*", (ROOT / "docs/compatibility.md").read_text(), re.MULTILINE)
    names = re.findall(r"`(\w+(?:\.\w+)+)`", "".join(table))
    assert "a2ui.register_component" in names
    assert all(map(resolve_name, names))


def test_no_old_name_hides_a_module_of_today():
    places = {name: ROOT.joinpath(*name.split(".")[:-1]) for name in moved.MODULES}
    specs = {name: PathFinder.find_spec(name, [str(place)]) for name, place in places.items()}
    assert [name for name, spec in specs.items() if spec and spec.origin] == []


def test_an_old_module_is_the_new_one():
    from taskbay.inbox.search import indexing
    from taskbay.search import index
    from taskbay.tasks import submit

    assert indexing is index
    assert submit is sys.modules["taskbay.tasks.commands.submit"]
    assert not hasattr(index, "no_such_name")


@pytest.mark.parametrize(
    ("package", "old"),
    [("console", "console.rendering.signs"), ("agui", "agui.speech"), ("a2ui", "a2ui.masking")],
)
def test_an_old_name_is_found_before_anything_has_imported_taskbay(subprocesses, package, old):
    script = f"import {package}, importlib.util; assert importlib.util.find_spec({old!r})"
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0


def test_a_template_can_load_an_old_tag_library():
    assert "Low risk" in Template("{% load asking %}{% approval_risk 'low' %}").render(Context())
