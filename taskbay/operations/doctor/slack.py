"""Checks of the Slack app. They post nothing."""

from collections.abc import Iterator

from taskbay.errors import Invalid
from taskbay.operations.doctor.findings import Finding, note, ok, problem
from taskbay.slack import api
from taskbay.slack.installation import check_tokens
from taskbay.slack.models import Installation


def check_slack() -> Iterator[Finding]:
    if not (app := Installation.objects.first()):
        yield ok("No Slack app is installed.")
        return
    try:
        check_tokens(api.decrypted(app.encrypted_bot_token), api.decrypted(app.encrypted_app_token))
    except (api.Failure, Invalid) as error:
        remedy = "Check that this machine reaches Slack, and the tokens under Settings, Slack."
        yield problem(str(error), remedy)
        return
    if app.is_connected:
        yield ok(f"{app} accepts both tokens, and a relay is listening for presses.")
    else:
        said = f"{app} accepts both tokens, but no relay is listening for presses. {app.error}"
        remedy = "Start Taskbay, and let it open WebSockets to Slack."
        yield (problem if app.error else note)(said.strip(), remedy)
    for route in app.routes.exclude(error="").select_related("agent"):
        yield problem(
            f"{route.agent}: {route.error}", "Mend that, then save the agent's Slack tab."
        )
