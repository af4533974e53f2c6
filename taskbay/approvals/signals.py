"""Each is sent with `approval`, inside the transaction that changes it."""

from django.dispatch import Signal

# It waits for people. One that rules decide at once is only ever `settled`.
opened = Signal()

# One of several people has approved or edited it, so who may decide has changed.
advanced = Signal()

# It was approved, rejected or superseded, or it expired.
settled = Signal()
