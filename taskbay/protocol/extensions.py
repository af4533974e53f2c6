"""The A2A extensions that Taskbay speaks. Each applies only to agents that advertise it."""

SKILL_ROUTING = "https://extensions.allsrc.dev/agent-taskbay/skill-routing/v1"

SUPPORTED = frozenset({SKILL_ROUTING})
