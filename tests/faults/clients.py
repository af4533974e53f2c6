"""Callers of the API and the webhook, which retry at either web process under the same key."""

import base64
import itertools
import time
from collections import Counter
from contextlib import ExitStack

import httpx

from tests.faults.agent import CHUNK_SECONDS, chunks_of, digest_of, file_of
from tests.support.api import Api
from tests.support.scripted import chunk, status_update
from tests.support.waiting import PATIENCE

# Every message has it, so that many transactions stage the same bytes at once.
HANDBOOK = file_of("handbook")


def file_part(content, filename):
    return {"raw": base64.b64encode(content).decode(), "filename": filename}


class Clients(ExitStack):
    def __init__(self, installation, agent_url):
        super().__init__()
        self._webs = [self.enter_context(Api(url, installation.token)) for url in installation.urls]
        self._turns = itertools.count()
        self.api = self._webs[0]
        self.agent = self.api.connect(agent_url)
        self.program = self.api.connect(name="Nightly build")
        self.retries = Counter()
        self.surprises = []
        self.stopping = False

    def send(self, job, conversation_id=None):
        files = [HANDBOOK, file_of(f"input of {job.name}")]
        parts = [{"text": job.name}, *(file_part(content, "input.bin") for content in files)]
        body = {"parts": parts, "conversationId": conversation_id}
        path = f"/api/agents/{self.agent['id']}/commands"
        command = self._post(path, body, job.name)
        job.command_id, job.sent_files = command["id"], list(map(digest_of, files))
        # As if the answer had been lost on its way back.
        if self._post(path, body, job.name)["id"] != job.command_id:
            self.surprises.append(f"{job.name}: the same key made a second command")
        return command

    def report(self, job):
        for text in chunks_of(job):
            self.report_text(job, text)
            time.sleep(CHUNK_SECONDS)
        self.report_file(job)
        self.report_end(job)

    def report_text(self, job, text):
        answer = self._report(job, chunk(text, job.name), f"text-{len(job.chunks)}")
        job.chunks.append(text)
        return answer

    def report_file(self, job):
        key = f"file-{len(job.files)}"
        content = file_of(f"{key} of {job.name}")
        artifact = {"artifactId": key, "parts": [file_part(content, f"{key}.bin")]}
        self._report(job, {"artifactUpdate": {"taskId": job.name, "artifact": artifact}}, key)
        job.files.append(digest_of(content))

    def report_end(self, job):
        state = job.ends_as.removeprefix("TASK_STATE_")
        self._report(job, status_update(state, task_id=job.name), "end")
        job.state = job.ends_as

    def _report(self, job, event, key):
        path = f"/api/webhooks/a2a/{self.program['id']}"
        request = path, event, f"{job.name}-{key}", self.program["webhookToken"]
        answer = self._post(*request)
        if len(job.chunks) % 4 == 0 and self._post(*request) != answer:
            self.surprises.append(f"{job.name}: the same key got another answer")
        job.task_id = answer["tasks"][0]["id"]
        return answer["tasks"][0]

    def _post(self, path, body, key, token=None):
        headers = {"Idempotency-Key": key, "Authorization": f"Bearer {token or self.api.token}"}
        deadline = time.monotonic() + 2 * PATIENCE
        while time.monotonic() < deadline and not self.stopping:
            web = self._webs[next(self._turns) % len(self._webs)]
            try:
                response = web.post(path, json=body, headers=headers)
            except httpx.TimeoutException:
                self.surprises.append(f"{key}: no answer within {PATIENCE} s")
            except httpx.TransportError:
                self.retries["no connection"] += 1
            else:
                if response.is_success:
                    return response.json()
                self.retries[f"HTTP {response.status_code}"] += 1
                if response.status_code != 503:
                    self.surprises.append(f"{key}: {response.status_code} {response.text[:200]}")
            time.sleep(0.2)
        raise AssertionError(f"{key} was never acknowledged: {self.surprises[-3:]}")
