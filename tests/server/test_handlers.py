import asyncio
import gc

import pytest

from taskbay.handlers import Handler


class Silent(Handler):
    async def run_get_response(self, request):
        await asyncio.Event().wait()


@pytest.mark.django_db(transaction=True)
def test_a_client_that_leaves_after_its_request_was_cancelled_logs_no_error():
    async def run():
        complaints, messages = [], asyncio.Queue()
        asyncio.get_running_loop().set_exception_handler(lambda _, each: complaints.append(each))
        listening = asyncio.Event()

        async def receive():
            if messages.empty():
                listening.set()
            return await messages.get()

        messages.put_nowait({"type": "http.request"})
        scope = {"type": "http", "method": "GET", "path": "/", "headers": []}
        request = asyncio.create_task(Silent()(scope, receive, None))
        await listening.wait()
        request.cancel()
        await asyncio.wait([request])
        del request
        messages.put_nowait({"type": "http.disconnect"})
        await asyncio.sleep(0)
        return complaints

    complaints = asyncio.run(run())
    gc.collect()
    assert complaints == []
