"""The names that a library is free to take away: those in `taskbay/internals/`, and the
undocumented methods that our subclasses override, which would simply stop being called.

They are looked for in the source, since many exist only on an instance and since importing Daphne
installs its reactor.
"""

import ast
import tomllib
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support.processes import ROOT

# By package, then by `module` or `module:Class`.
NAMES = {
    "apprise": {
        "apprise.plugins.custom_json:NotifyJSON": "parse_url",
        "apprise.plugins.email.base:NotifyEmail": "parse_url smtp_host",
        "apprise.plugins.slack:NotifySlack": "parse_url parse_native_url",
        "apprise.plugins.workflows:NotifyWorkflows": "parse_url parse_native_url",
        "apprise.utils.parse": "qsd",
    },
    "asgiref": {"asgiref.sync:SyncToAsync": "thread_sensitive_context context_to_thread_executor"},
    "autobahn": {"autobahn.websocket.protocol:WebSocketProtocol": "maxMessagePayloadSize"},
    "celery": {
        "celery.worker.consumer.consumer:Consumer": "call_soon",
        "celery.worker.worker:WorkController": "consumer",
    },
    "daphne": {
        "daphne.http_protocol:HTTPFactory": "buildProtocol requestFactory",
        "daphne.http_protocol:WebRequest": "_response_started application_queue handle_exception "
        "handle_reply",
        "daphne.server:Server": "application_instance connections create_application "
        "disconnected endpoints handle_reply kill_all_applications websocket_max_message_size",
    },
    "django": {
        "django.contrib.admin.options:ModelAdmin": "get_changelist_instance log_addition "
        "log_change log_deletions render_change_form",
        "django.contrib.auth.admin:UserAdmin": "user_change_password",
        "django.core.handlers.asgi:ASGIHandler": "create_request handle listen_for_disconnect "
        "load_middleware run_get_response send_response",
        "django.core.handlers.base:BaseHandler": "_exception_middleware _get_response_async "
        "_middleware_chain _template_response_middleware _view_middleware",
        "django.db.backends.base.operations:BaseDatabaseOperations": "get_db_converters "
        "sequence_reset_sql",
        "django.db.backends.postgresql.base:DatabaseWrapper": "chunked_cursor "
        "get_connection_params get_new_connection pool wrap_database_errors",
        "django.db.transaction:Atomic": "set_autocommit",
        "django.db.backends.sqlite3.base:DatabaseWrapper": "_start_transaction_under_autocommit",
        "django.db.migrations.executor:MigrationExecutor": "loader migrate migration_plan",
        "django.db.migrations.graph:MigrationGraph": "leaf_nodes make_state nodes",
        "django.db.migrations.loader:MigrationLoader": "applied_migrations graph",
        "django.db.models.expressions:Col": "get_db_converters",
        "django.db.models.fields:Field": "get_col",
        "django.db.models.query": "get_related_populators",
        "django.db.models.query:RelatedPopulator": "populate",
        "django.db.models.sql.compiler:SQLCompiler": (
            "annotation_col_map apply_converters as_sql get_converters klass_info select using"
        ),
        "django.db.models.sql.query:Query": "chain get_compiler selected",
        "django.db.models.sql.subqueries:UpdateQuery": "add_update_values",
    },
    "django-allauth": {
        "allauth.mfa.base.forms:BaseAuthenticateForm": "authenticator",
        "allauth.mfa.recovery_codes.internal.auth:RecoveryCodes": "activate get_unused_codes seed "
        "used_mask",
        "allauth.mfa.totp.internal.auth": "TOTP activate get_totp_secret mfa.totp.secret secret "
        "validate_code",
        "allauth.mfa.webauthn.internal.auth": "WebAuthn add begin_authentication "
        "begin_registration mfa.webauthn.state name",
    },
    "pygments": {"pygments.lexer:RegexLexerMeta": "_process_regex"},
    "twisted": {
        "twisted.protocols.policies:TimeoutMixin": "callLater",
        "twisted.web.http:Request": "channel content gotLength handleContentChunk producer",
    },
}
OF_PYTHON = {
    "_markupbase:ParserBase": "parse_marked_section",
    "html.parser:HTMLParser": "parse_bogus_comment rawdata",
    "tarfile:TarFile": "members",
}


def names_in(place):
    """Every name that a module or class defines or uses, and its strings, for keys."""
    module, _, owner = place.partition(":")
    package, *inside = module.split(".")
    origin = Path(find_spec(package).origin)
    path = origin.parent.joinpath(*inside) if inside else origin
    files = [each for each in (path.with_suffix(".py"), path / "__init__.py") if each.is_file()]
    scopes = [scope for file in files for scope in ast.parse(file.read_bytes()).body]
    return {
        value
        for scope in scopes
        if not owner or getattr(scope, "name", None) == owner
        for node in ast.walk(scope)
        for _, value in ast.iter_fields(node)
        if isinstance(value, str)
    }


def missing(places):
    return [
        f"{place}.{name}"
        for place, names in places.items()
        for name in sorted(set(names.split()) - names_in(place))
    ]


@pytest.mark.parametrize("package", NAMES)
def test_a_package_still_has_the_private_names_that_we_use(package):
    gone = missing(NAMES[package])
    assert not gone, f"{package} {version(package)} has dropped {', '.join(gone)}"


def test_python_still_has_the_private_names_that_we_use():
    assert missing(OF_PYTHON) == []


@pytest.mark.parametrize("package", NAMES)
def test_such_a_package_has_an_upper_bound_that_admits_its_pin(package):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {each.name: each.specifier for each in map(Requirement, project["dependencies"])}
    pins = dict(line.split("==", 1) for line in (ROOT / "constraints.txt").read_text().splitlines())
    assert "<" in {each.operator for each in declared[package]}
    assert pins[package] in declared[package]


def test_twisted_is_not_loaded_until_the_server_starts(new_server):
    code = (
        "import sys, taskbay.asgi, taskbay.urls, taskbay.server.launch\n"
        "print([name for name in ('apprise', 'daphne', 'twisted') if name in sys.modules])"
    )
    with new_server(forked=False) as store:
        assert store.python(code) == "[]"
