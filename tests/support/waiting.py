import time

PATIENCE = 60


def wait_for(condition, what="", *, timeout=PATIENCE):
    """Return the first true value of `condition()`. `what` may be a function, called on failure."""
    start = time.monotonic()
    while not (value := condition()):
        if (waited := time.monotonic() - start) > timeout:
            described = what() if callable(what) else what or condition.__qualname__
            raise AssertionError(f"Waited {timeout} s for {described}")
        # Each look takes processor time from the work that is awaited, so long waits look seldom.
        time.sleep(min(0.05 + waited / 4, 0.5))
    return value
