"""The account that an import gives of itself."""

from dataclasses import dataclass, field


@dataclass
class Notes:
    took: list[str] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        sections = {"Took:": self.took, "Had to assume, so check:": self.assumed, "Ignored:": self.ignored}
        printable = (
            "".join(filter(str.isprintable, line))
            for title, notes in sections.items()
            if notes
            for line in (title, *(f"  {note}" for note in notes))
        )
        return list(printable)
