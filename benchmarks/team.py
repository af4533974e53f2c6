"""A team's usual load: many people, who each watch their own answer arrive."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from statistics import median, quantiles

import httpx
import psutil
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.bench import PROFILE, Bench, Figure, at_most, processes_of
from benchmarks.clients import delays_on
from tests.support.processes import Process, free_port
from tests.support.server import READY, Server
from tests.support.sockets import socket_options, version_on

PEOPLE = 50
CHUNKS_A_SECOND = 30
SECONDS = 40
# Between one person's start and the next one's.
APART = 0.25
ALLOWANCE_MS = 100

_PEOPLE = """
import json
from django.test import Client
from taskbay.accounts.models import User
from taskbay.agents.access import give_grant
from taskbay.agents.models import Agent
keys = []
for _ in range({count}):
    user = User.objects.create(username=f"person{{User.objects.count()}}", role="operator")
    give_grant(Agent.objects.get(), user, "operate")
    (client := Client()).force_login(user, "django.contrib.auth.backends.ModelBackend")
    keys.append(client.session.session_key)
print(json.dumps(keys))
"""

Start = Callable[[str], Coroutine[None, None, object]]


@dataclass(frozen=True)
class Run:
    p95: float  # While everyone's answer is arriving.
    overall_p95: float  # With the time in which they start and end, and that of `meanwhile`.
    cpu: dict[str, float]  # Of each process, in milliseconds for each chunk.


def measure(bench: Bench) -> Iterator[Figure]:
    url = bench.agent()
    baseline = _bare(bench, url, PEOPLE)
    team = Team(bench.taskbay().start(), url, PEOPLE + 1)
    other = team.clients.pop()

    def inbox_ms() -> float:
        began = time.perf_counter()
        other.get("/inbox").raise_for_status()
        return (time.perf_counter() - began) * 1000

    at_rest, meanwhile = median(inbox_ms() for _ in range(25)), list[float]()
    ours = team.watch(PEOPLE, lambda: meanwhile.append(inbox_ms()))
    work, met = f"{PEOPLE} people watching", ours.p95 <= baseline.p95 + ALLOWANCE_MS
    yield Figure(f"{work}: p95 to the socket", ours.p95, "ms", baseline.p95, "≤ +100 ms", met)
    overall = ours.overall_p95, "ms", baseline.overall_p95
    yield Figure(f"{work}: the same, with starts, ends and inbox loads", *overall)
    cpu = sum(ours.cpu.values()), sum(baseline.cpu.values())
    yield at_most(2, f"{work}: CPU for each chunk", *cpu, "ms")
    yield at_most(3, f"{work}: someone else's inbox", median(meanwhile), at_rest, "ms")


def most_people(bench: Bench) -> Iterator[Figure]:
    """Ten more each time, until the delay is past its target."""
    url, most = bench.agent(), 0
    limit = _bare(bench, url, PEOPLE).p95 + ALLOWANCE_MS
    team = Team(bench.taskbay().start(), url, 2 * PEOPLE)
    for people in range(30, 2 * PEOPLE + 1, 10):
        if team.watch(people).p95 > limit:
            break
        most = people
    yield Figure("The most people watching at that delay", most, "")


def shares(bench: Bench) -> Iterator[Figure]:
    """A second relay and a second web process. People alternate between the web processes."""
    if PROFILE != "cluster":
        return
    server, port = bench.taskbay().start(), free_port()
    for command in ["relay"], ["serve", "--port", str(port)]:
        log = bench.scratch() / "log"
        process = Process([*server.program, *command], log, env=server.env)
        server.processes[f"second {command[0]}"] = process
        process.wait_until(lambda: READY[command[0]] in process.output)  # noqa: B023
    team = Team(server, bench.agent(), PEOPLE)
    for client in team.clients[::2]:
        client.base_url = f"http://127.0.0.1:{port}"
    run = team.watch(PEOPLE)
    yield Figure(f"{PEOPLE} people, two relays and two web processes: p95", run.p95, "ms")
    for name, what in ("relay", "relay"), ("serve", "web process"):
        share = run.cpu[f"second {name}"] / (run.cpu[name] + run.cpu[f"second {name}"]) * 100
        yield Figure(f"The second {what}'s share of the pair's CPU", share, "%")


class Team:
    """People with their own accounts, grants, sessions and conversations."""

    def __init__(self, server: Server, url: str, count: int) -> None:
        self._server, self._agent = server, server.api.connect(url)
        self.clients = [
            server.enter_context(
                httpx.Client(
                    base_url=server.url,
                    cookies={"sessionid": key},
                    verify=False,
                    trust_env=False,
                    timeout=60,
                )
            )
            for key in json.loads(server.python(_PEOPLE.format(count=count)))
        ]

    def watch(self, people: int, meanwhile: Callable[[], None] | None = None) -> Run:
        api, clients = self._server.api, self.clients[:people]
        conversations = [api.start(self._agent, "{}")["conversationId"] for _ in clients]

        async def open_page(stack: AsyncExitStack, number: int) -> tuple[ClientConnection, Start]:
            client, conversation = clients[number], conversations[number]
            page = f"/conversations/{conversation}"
            for path, greeting in ("/pulse", ""), (page, version_on(client, page)):
                address, options = socket_options(client, f"/ws{path}")
                socket = await stack.enter_async_context(connect(address, **options))
                await socket.send(greeting)
                await socket.recv()
            return socket, lambda text: asyncio.to_thread(
                api.command, self._agent, text=text, conversationId=conversation
            )

        return asyncio.run(_run(open_page, people, processes_of(self._server), meanwhile))


def _bare(bench: Bench, url: str, people: int) -> Run:
    port = bench.floor("forward")

    async def open_page(stack: AsyncExitStack, _: int) -> tuple[ClientConnection, Start]:
        socket = await stack.enter_async_context(connect(f"ws://127.0.0.1:{port}", proxy=None))
        return socket, lambda text: socket.send(json.dumps({"url": url, "text": text}))

    return asyncio.run(_run(open_page, people, {"floor": bench.processes[port]}))


async def _run(
    open_page: Callable[[AsyncExitStack, int], Awaitable[tuple[ClientConnection, Start]]],
    people: int,
    processes: dict[str, psutil.Process],
    meanwhile: Callable[[], None] | None = None,
) -> Run:
    """Of the time in which all the streams run, CPU has the first half, `meanwhile` the second."""
    chunks = CHUNKS_A_SECOND * SECONDS
    order = json.dumps({"chunks": chunks, "every": 1 / CHUNKS_A_SECOND, "stamped": True})

    def cpu() -> Sequence[float]:
        return [sum(process.cpu_times()[:2]) for process in processes.values()]

    async with AsyncExitStack() as stack, asyncio.timeout(10 * SECONDS):
        pages = [await open_page(stack, number) for number in range(people)]
        watching = asyncio.gather(*(delays_on(socket, chunks) for socket, _ in pages))
        first_ends = time.monotonic() + SECONDS
        async with asyncio.TaskGroup() as starts:
            for _, start in pages:
                starts.create_task(start(order))
                await asyncio.sleep(APART)
        await asyncio.sleep(2)
        all_run = time.monotonic()
        before, seconds = cpu(), (first_ends - time.monotonic()) / 2
        assert seconds > 1, "The first stream was ending before the last had begun."
        await asyncio.sleep(seconds)
        undisturbed_until = time.monotonic() if meanwhile else first_ends
        sent = seconds * people * CHUNKS_A_SECOND
        spent = [(now - then) * 1000 / sent for then, now in zip(before, cpu(), strict=True)]
        while meanwhile and time.monotonic() < first_ends - 1:
            await asyncio.gather(asyncio.to_thread(meanwhile), asyncio.sleep(0.5))
        delays = [each for page in await watching for each in page.items()]
    steady = [delay for stamp, delay in delays if all_run <= stamp < undisturbed_until]
    overall = [delay for _, delay in delays]
    p95s = (quantiles(each, n=20)[-1] for each in (steady, overall))
    return Run(next(p95s), next(p95s), dict(zip(processes, spent, strict=True)))
