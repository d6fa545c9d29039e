"""What a reader finds in a file."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Reading:
    pages: list[str]
    is_paged: bool = False  # whether its format has pages, slides or sheets
    warnings: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        """All of it, with marks by which a model can cite a page."""
        if not self.is_paged:
            return self.pages[0]
        return "\n\n".join(f"[Page {number}]\n{page}".rstrip() for number, page in enumerate(self.pages, 1))
