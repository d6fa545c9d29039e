"""Making text inert in a Slack message.

Slack has escapes for &, < and > only. So each other mark becomes a character that looks like it, or is broken
by a zero-width space, and only where Slack would act on it: `a_b` and `a@b.org` stay as they are.
"""

from __future__ import annotations

import re
from urllib.parse import urlsplit

MARKED_UP = ("text", "blocks", "attachments")  # the keys of a payload that Slack reads markup in

_REPLACED = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", "*": "\u2217", "`": "\u02cb", "~": "\u223c"}
)
_ITALIC = re.compile(r"(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
_BROKEN_AFTER = re.compile(
    r"""(?<![a-z0-9])@ | @(?=here|channel|everyone)  # a mention
    | (?<![a-z0-9])\#(?=[a-z])  # a channel
    | (?<![a-z0-9]):(?=[\w+-]+:)  # an emoji
    | \](?=\()  # a Markdown link
    | ^(?=>)  # a quotation, which Slack sees in &gt; too
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)


def inert(text: str) -> str:
    return _ITALIC.sub("\uff3f", _BROKEN_AFTER.sub("\\g<0>\u200b", text)).translate(_REPLACED)


def is_slack(url: str) -> bool:
    return f".{urlsplit(url).hostname}".endswith((".slack.com", ".slack-gov.com"))
