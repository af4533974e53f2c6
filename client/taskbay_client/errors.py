"""What the client raises. `Rejected` is beside the decision that it carries."""


class TaskbayError(Exception):
    """The base of the client's own errors."""


class ApiError(TaskbayError):
    """Taskbay refused. `code` is the API's, such as `not_found`, and `status` HTTP's, if any."""

    def __init__(self, message: str, code: str = "", status: int | None = None) -> None:
        super().__init__(message)
        self.code, self.status = code, status


class Unreachable(TaskbayError):
    """Taskbay stayed down or busy for as long as the call could wait."""


class TimedOut(TaskbayError, TimeoutError):
    """The caller's `timeout` passed."""


class Canceled(TaskbayError):
    """The task was canceled, closed or deleted. `by` is who did it, if that is known."""

    def __init__(self, message: str, by: str | None = None) -> None:
        super().__init__(message)
        self.by = by


class AlreadyRun(TaskbayError):
    """The approval under this key has been used, by an earlier run or by another process."""
