import time

PATIENCE = 60


def wait_for(condition, what="", *, timeout=PATIENCE):
    """Return the first true value of `condition()`. `what` may be a function, called on failure."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            described = what() if callable(what) else what or condition.__qualname__
            raise AssertionError(f"Waited {timeout} s for {described}")
        time.sleep(0.05)
    return value
