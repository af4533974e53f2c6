from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class PartContext:
    """Where a part stands, and who wrote it."""

    entry_id: int
    index: int
    from_user: bool = False
    in_step: bool = False
    streaming: bool = False
    on_task_page: bool = False
    note: str = ""  # A quiet line under the part.
    is_deferred: bool = False  # A file that is fetched once it comes into view.
    charset: str = ""  # The one that a person chose for a file.

    @property
    def element_id(self) -> str:
        return f"part-{self.entry_id}-{self.index}"

    @property
    def query(self) -> str:
        """For the routes that read the part's text."""
        return f"?charset={self.charset}" if self.charset else ""
