from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Setting:
    """Where a part stands, and who wrote it."""

    entry_id: int
    index: int
    from_user: bool = False
    in_step: bool = False
    streaming: bool = False
    on_task_page: bool = False
    note: str = ""  # A quiet line under the part.

    @property
    def element_id(self) -> str:
        return f"part-{self.entry_id}-{self.index}"
