from tests.slack.fixtures import agent, app, send, slack  # noqa: F401
