"""For requests that stay open: long polls, event streams and downloads."""

from asgiref.sync import SyncToAsync, sync_to_async
from django.db import connections

# How long to go without looking at the database, in case a wake-up was lost or access has ended.
RECHECK_SECONDS = 5


async def release_request() -> None:
    """Give up the request's database connection and thread, which Django keeps to its end.

    Later queries go through a pool. asgiref starts another thread when Django next needs one.
    """
    await sync_to_async(connections.close_all)()
    context = SyncToAsync.thread_sensitive_context.get(None)
    if context and (executor := SyncToAsync.context_to_thread_executor.pop(context, None)):
        executor.shutdown(wait=False)
