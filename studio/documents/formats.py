"""What a file is. Its bytes decide, since names are often wrong."""

from __future__ import annotations

import re

_PDF = re.compile(rb"%PDF-\d\.\d")


def is_pdf(data: bytes) -> bool:
    return _PDF.search(data, 0, 1024) is not None
