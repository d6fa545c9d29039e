"""The colours of the pictures."""

from __future__ import annotations

from dataclasses import dataclass

from studio.errors import InputError


def mix(colour: str, other: str, share: float) -> str:
    """`colour` with a share of `other`, both as `#rrggbb`."""
    pairs = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(ours + (theirs - ours) * share) for ours, theirs in pairs).hex()


@dataclass(frozen=True)
class Theme:
    name: str
    background: str
    card: str
    border: str
    group: str
    text: str
    muted: str
    line: str
    accent: str
    success: str
    warning: str
    danger: str
    note: str
    note_border: str
    note_text: str
    lift: float
    """How much white a kind's hue needs to stand out on a card."""

    def hue(self, colour: str) -> str:
        return mix(colour, "#ffffff", self.lift)

    def tint(self, colour: str) -> str:
        """A pale version of the colour, to use as its background."""
        return mix(self.card, colour, 0.11 + self.lift / 5)

    def edge(self, kind: str) -> str:
        return {"error": self.danger, "timeout": self.warning}.get(kind, self.line)


LIGHT = Theme(
    name="light",
    background="#f8fafc",
    card="#ffffff",
    border="#cbd5e1",
    group="#eff3f8",
    text="#0f172a",
    muted="#5b6b82",
    line="#8796ab",
    accent="#4f46e5",
    success="#16a34a",
    warning="#a16207",
    danger="#dc2626",
    note="#fef9c3",
    note_border="#ecd67a",
    note_text="#422006",
    lift=0,
)
DARK = Theme(
    name="dark",
    background="#0b1120",
    card="#1a2436",
    border="#36455c",
    group="#111a2c",
    text="#f1f5f9",
    muted="#9aa9bf",
    line="#6b7c95",
    accent="#8b93f9",
    success="#4ade80",
    warning="#fbbf24",
    danger="#f87171",
    note="#33301c",
    note_border="#6b5f26",
    note_text="#fef3c7",
    lift=0.38,
)


def theme_named(name: str) -> Theme:
    for theme in (LIGHT, DARK):
        if theme.name == name:
            return theme
    raise InputError(f'"{name}" is not a theme. Use light or dark.')
