"""Who takes the place of a person who is away. It gives nobody any access."""

from django.db.models import QuerySet

from taskbay.accounts.models import User
from taskbay.inbox.models import Absence


class Roster:
    """Who is away at this moment, and whom each has named."""

    def __init__(self) -> None:
        current = Absence.objects.current().select_related("user", "delegate")
        self.absences = {absence.user_id: absence for absence in current}

    def is_away(self, user_id: int) -> bool:
        return user_id in self.absences

    def stand_in(self, user_id: int, able: QuerySet[User]) -> User | None:
        """The first delegate down the chain who is not away, if that person is among `able`."""
        passed: set[int] = set()
        while user_id in self.absences and user_id not in passed:
            passed.add(user_id)
            delegate = self.absences[user_id].delegate
            if not (delegate and delegate.is_active):
                return None
            if not self.is_away(user_id := delegate.pk):
                return delegate if able.contains(delegate) else None
        return None
