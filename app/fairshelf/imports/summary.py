"""What an import did, or why it did nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import nsmallest
from typing import Any, NamedTuple

from fairshelf.common.errors import quoted
from fairshelf.store.books import Outcome

_REFUSALS_SHOWN = 10


class Younger(NamedTuple):
    """A book that an import makes available to younger children."""

    book_id: str
    title: str | None
    before: str
    after: str


@dataclass
class Summary(Outcome):
    dry_run: bool = False
    refusals: dict[int, str] = field(default_factory=dict)
    """The cause for each refused line."""
    refused_rows: list[Sequence[str]] = field(default_factory=list)
    """The skipped rows with their causes, under the file's header. Empty unless bad rows were skipped."""
    ignored_columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    younger: list[Younger] = field(default_factory=list)

    def refuse(self, line: int, cause: str) -> None:
        self.refusals.setdefault(line, cause)

    def lines(self) -> list[str]:
        counts = f"{self.added:,} added, {self.updated:,} updated, {self.unchanged:,} unchanged"
        lines = [f"{'Dry run; nothing was changed: ' * self.dry_run}{counts}, {len(self.refusals):,} refused."]
        if self.ignored_columns:
            lines.append(f"Ignored columns: {quoted(self.ignored_columns, 40)}.")
        lines += self.notes
        if self.younger:
            become = "would become" if self.dry_run else "have become"
            lines.append(f"{len(self.younger):,} books {become} available to younger children:")
            lines += [
                f"  {book_id!r}, {title or ''!r}: was {was}, now {now}" for book_id, title, was, now in self.younger
            ]
        return [lines[0], *self.first_refusals(), *lines[1:]]

    def as_json(self) -> dict[str, Any]:
        counts = {
            "added": self.added,
            "updated": self.updated,
            "unchanged": self.unchanged,
            "refused": len(self.refusals),
        }
        return counts | {
            "ignored_columns": self.ignored_columns,
            "younger": [book._asdict() for book in self.younger],
            "report": self.lines(),
        }

    def first_refusals(self) -> list[str]:
        return [f"  line {line}: {self.refusals[line]}" for line in nsmallest(_REFUSALS_SHOWN, self.refusals)]
