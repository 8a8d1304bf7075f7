"""What an import did, or why it did nothing."""

from dataclasses import dataclass, field

from fairshelf.errors import InvalidError
from fairshelf.store.books import Outcome

_REFUSALS_SHOWN = 10


@dataclass
class Summary(Outcome):
    refusals: dict[int, str] = field(default_factory=dict)
    """The cause for each refused line."""
    ignored_columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def stop_if_refused(self) -> None:
        if self.refusals:
            first = [f"  line {line}: {self.refusals[line]}" for line in sorted(self.refusals)[:_REFUSALS_SHOWN]]
            verdict = f"Nothing was imported. Mend the refused rows ({len(self.refusals):,}) and try again."
            raise InvalidError("\n".join([verdict, *first]))

    def lines(self) -> list[str]:
        counts = f"{self.added:,} added, {self.updated:,} updated, {self.unchanged:,} unchanged"
        lines = [f"{counts}, {len(self.refusals):,} refused."]
        if self.ignored_columns:
            lines.append(f"Ignored columns: {', '.join(map(repr, self.ignored_columns))}.")
        return lines + self.notes
