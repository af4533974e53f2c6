from types import SimpleNamespace

import pytest

pytest.register_assert_rewrite(
    *(f"tests.upgrade.{name}" for name in ("answers", "content", "keys", "site", "work"))
)

from tests.support.api import Api  # noqa: E402
from tests.support.provider import Provider  # noqa: E402
from tests.support.server import TASKBAY  # noqa: E402
from tests.support.sockets import signed_in  # noqa: E402
from tests.upgrade import answers, content, jobs, keys, releases, work  # noqa: E402
from tests.upgrade.site import Site  # noqa: E402

SETTINGS = {
    "TASKBAY_GATHER_SECONDS": 0.001,
    "TASKBAY_PUBLIC_URL": "{url}",
    "TASKBAY_CARD_REFRESH_SECONDS": 86_400,
    "TASKBAY_RETENTION_DAYS": 365,
    "TASKBAY_SENDS_PER_MINUTE": 100_000,
    "TASKBAY_LOG_FORMAT": "text",
    "no_proxy": "127.0.0.1",
}

_EMPTY_MODELS = """
from django.apps import apps
for model in apps.get_models(include_auto_created=True):
    if not model._meta.app_config.name.startswith(("django.", "axes", "allauth")):
        if not model._base_manager.exists():
            print(model._meta.label)
"""


@pytest.fixture(scope="module", params=releases.RELEASES, ids="version {}".format)
def release(request):
    """The `taskbay` command of a released version."""
    return releases.install(releases.RELEASES[request.param])


@pytest.fixture(scope="module")
def old(release, new_server, tmp_path_factory):
    """A store that a release has filled, backed up and left, and what that release answered."""
    provider = Provider()
    server = new_server(empty=True, forked=False, **SETTINGS, **provider.environment)
    server.program = release
    with server, Site(server, provider) as site:
        site.host(provider)
        site.open()
        for fill in content.KINDS:
            fill(site)
        halves = _begin(site, work.AT_REST + keys.KEYS)
        answered = answers.explore(site)

        halves |= _begin(site, work.IN_FLIGHT)
        latecomer = site.program("Latecomer")
        hook = site.channel(latecomer)
        assert set(server.stop().values()) == {0}
        left = jobs.leave_jobs(site, latecomer)
        backup = tmp_path_factory.mktemp("backup") / "taskbay.tar"
        site.run("backup", backup)
        yield SimpleNamespace(
            site=site,
            answers=answered,
            second_halves=halves,
            jobs=left,
            hook=hook,
            backup=backup,
            empty_models=server.python(_EMPTY_MODELS).split(),
        )


def _begin(site, functions):
    halves = {function: function(site) for function in functions}
    for half in halves.values():
        next(half)
    return halves


@pytest.fixture(scope="module")
def restored(old, new_server):
    """What this checkout answers once it has restored the release's backup into a new store."""
    original = old.site.server
    key = original.env.get("SECRET_KEY") or (original.data_dir / "secret_key").read_text().strip()
    with new_server(empty=True, SECRET_KEY=key, **SETTINGS) as new:
        restoring = new.run("restore", old.backup)
        assert restoring.returncode == 0, restoring.stderr
        new.start()
        apis = {
            name: new.enter_context(Api(new.url, api.token)) for name, api in old.site.apis.items()
        }
        sessions = {"admin": new.enter_context(signed_in(new))}
        return answers.ask_again(old, apis, sessions)


@pytest.fixture(scope="module")
def upgraded(old):
    """What this checkout answers on the release's own store, which it goes on serving."""
    site = old.site
    site.server.program = TASKBAY
    site.migrate()
    site.server.start()
    return answers.ask_again(old, site.apis, site.sessions)
