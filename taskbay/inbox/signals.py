"""Each is sent inside the transaction that it tells of."""

from django.dispatch import Signal

# With `subject`, `user` and `by`.
assigned = Signal()

# With `subject`: its holder or the holder's stand-in is no longer who it was.
changed_hands = Signal()

# With `subject` and `user`, who stands in for its holder from now on.
handed_over = Signal()

# With `subject` and `by`, which may be None: somebody had it, and now it is for everyone again.
unattended = Signal()

# With `escalation`.
escalated = Signal()

# With `task`, whose due time has passed.
overdue = Signal()

# With `note` and `user`.
mentioned = Signal()
