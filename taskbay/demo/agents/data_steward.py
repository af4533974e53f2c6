"""Asks for approval of two tool calls, and runs those that a person leaves ticked, as edited."""

from google.protobuf.json_format import MessageToDict

from taskbay.demo.sample import Sample, Script, Turn, part
from taskbay.protocol.extensions import APPROVAL, APPROVAL_TYPE

QUERY = """\
DELETE FROM sessions
WHERE last_seen < now() - interval '90 days'
  AND user_id NOT IN (SELECT user_id FROM legal_holds)"""

REQUEST = {
    "title": "Clear out old sessions",
    "summary": "About 48,000 sessions have not been used for 90 days.",
    "risk": "medium",
    "expiresInSeconds": 604_800,
    "replyOnReject": True,
    "action": {
        "kind": "confirm_tools",
        "calls": [
            {
                "id": "delete",
                "name": "run_sql",
                "args": {"database": "shop", "query": QUERY, "max_rows": 50_000, "dry_run": False},
            },
            {
                "id": "announce",
                "name": "post_message",
                "args": {"channel": "#data", "text": "Old sessions have been cleared out."},
            },
        ],
    },
}

DRY_RUN = REQUEST | {
    "title": "Try the clean-up as a dry run",
    "risk": "low",
    "action": {
        "kind": "confirm_tools",
        "calls": [
            {
                "id": "try",
                "name": "run_sql",
                "args": {"database": "shop", "query": QUERY, "dry_run": True},
            }
        ],
    },
}


async def respond(turn: Turn) -> None:
    if not (turn.request.current_task and turn.request.message):
        await turn.use_tool("count_rows", {"table": "sessions"}, {"unused": 48_112})
        request = part(data=DRY_RUN if "dry run" in turn.text else REQUEST, mediaType=APPROVAL_TYPE)
        await turn.requires_input(turn.say("I need approval to run these.", request))
        return
    message = MessageToDict(turn.request.message)
    is_approved = message.get("metadata", {}).get("approval", {}).get("outcome") == "approved"
    calls = (
        [call for call in message["parts"][0]["data"] if call["confirmed"]] if is_approved else []
    )
    for call in calls:
        await turn.use_tool(call["name"], call["args"], {"status": "done"})
    names = " and ".join(f"`{call['name']}`" for call in calls)
    await turn.stream(f"I ran {names}, with the approved arguments." if calls else "I ran nothing.")
    await turn.complete()


SAMPLE = Sample(
    card={
        "name": "Data steward",
        "description": "Asks for approval of tool calls. A scripted sample: it deletes nothing.",
        "capabilities": {"extensions": [{"uri": APPROVAL}]},
        "skills": [
            {
                "id": "clean-up",
                "name": "Clear out old data",
                "description": "Proposes tool calls, whose arguments a person can edit.",
                "tags": ["data"],
                "examples": ["Clear out old sessions", "Do a dry run of the clean-up"],
            }
        ],
    },
    executor=Script(respond),
    openings=("Do a dry run of the clean-up", "Clear out old sessions"),
    allowed={"Dry runs": "tool == 'run_sql' && args.dry_run == true"},
)
