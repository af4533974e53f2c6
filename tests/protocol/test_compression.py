import asyncio
import gzip

import pytest

from taskbay.protocol import transport


def read(scripted_agent, content, encoding):
    headers = {"Content-Encoding": encoding}
    url = scripted_agent(lambda call: call.write(content, "text/plain", headers=headers)).url

    async def get():
        nobody = transport.Credentials()
        async with transport.request("GET", url, credentials=nobody, timeout=60, headers={}) as it:
            return await transport.read_body(it, 100)

    return asyncio.run(get())


def test_one_layer_of_gzip_is_read(scripted_agent):
    assert read(scripted_agent, gzip.compress(b"Hi"), "gzip") == b"Hi"


def test_compression_without_a_bound_is_refused(scripted_agent):
    twice = gzip.compress(gzip.compress(b"Hi"))
    with pytest.raises(transport.Unanswered, match="compressed"):
        read(scripted_agent, twice, "gzip, gzip")
