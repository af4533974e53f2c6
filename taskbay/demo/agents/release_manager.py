"""Pauses twice: to ask a question and, for production, to ask for authorization."""

from a2a.types import TaskState

from taskbay.demo.sample import Sample, Script, Turn

ENVIRONMENTS = ("staging", "production")
QUESTION = "Build 482 passed its checks. Should it go to **staging** or **production**?"
AUTHORIZATION = (
    "Production needs your authorization. A real agent would send you to its own sign-in page;"
    " this sample goes on when you reply."
)


async def respond(turn: Turn) -> None:
    task = turn.request.current_task
    if not task:
        await turn.use_tool("latest_build", {"branch": "main"}, {"build": 482, "checks": "passed"})
    elif task.status.state == TaskState.TASK_STATE_AUTH_REQUIRED:
        await _deploy(turn, "production")
        return

    match [name for name in ENVIRONMENTS if name in turn.text.lower()]:
        case ["staging"]:
            await _deploy(turn, "staging")
        case ["production"]:
            await turn.requires_auth(turn.say(AUTHORIZATION))
        case _:
            question = "Please name one: **staging** or **production**." if task else QUESTION
            await turn.requires_input(turn.say(question))


async def _deploy(turn: Turn, environment: str) -> None:
    await turn.progress(f"Rolling out to {environment}")
    await turn.use_tool("deploy", {"build": 482, "to": environment}, {"healthy": 6, "of": 6})
    await turn.stream(f"Build 482 is live on **{environment}**. All 6 instances are healthy.")
    await turn.complete()


SAMPLE = Sample(
    card={
        "name": "Release manager",
        "description": "Asks where a build should go. A scripted sample: it deploys nothing.",
        "skills": [
            {
                "id": "release",
                "name": "Release a build",
                "description": "Rolls the latest build out to staging or production.",
                "tags": ["deployment"],
                "examples": ["Release the latest build", "Deploy to production"],
            }
        ],
    },
    executor=Script(respond),
    openings=("Release the latest build", "Deploy to production"),
)
