"""Taskbay's client: `Desk` for a program that asks people, `Taskbay` for one that acts as one."""

from taskbay_client.approvals import Decision, Rejected
from taskbay_client.desk import AsyncDesk, AsyncTask, Desk, Task
from taskbay_client.errors import (
    AlreadyRun,
    ApiError,
    Canceled,
    TaskbayError,
    TimedOut,
    Unreachable,
)
from taskbay_client.files import File
from taskbay_client.questions import Answer
from taskbay_client.rest_api import AsyncSent, AsyncTaskbay, Sent, Taskbay
from taskbay_client.results import Result

__all__ = [
    "AlreadyRun",
    "Answer",
    "ApiError",
    "AsyncDesk",
    "AsyncSent",
    "AsyncTask",
    "AsyncTaskbay",
    "Canceled",
    "Decision",
    "Desk",
    "File",
    "Rejected",
    "Result",
    "Sent",
    "Task",
    "Taskbay",
    "TaskbayError",
    "TimedOut",
    "Unreachable",
]
