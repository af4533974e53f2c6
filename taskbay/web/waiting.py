"""For requests that stay open: long polls, event streams and downloads."""

from asgiref.sync import sync_to_async
from django.db import connections

from taskbay.internals import end_request_thread

# How long to go without looking at the database, in case a wake-up was lost or access has ended.
RECHECK_SECONDS = 5


async def release_request() -> None:
    """Give up the request's database connection and thread, which Django keeps to its end.

    Later queries go through a pool.
    """
    await sync_to_async(connections.close_all)()
    end_request_thread()
