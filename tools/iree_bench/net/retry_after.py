"""How long a busy server asks us to wait. A repository rule uses this, so it imports no wheel."""

import email.utils
import re
import time
from collections.abc import Callable

MAX_WAIT_SECONDS = 600  # In all, for one download.

# As Hugging Face writes it: no requests remain, for so many seconds.
_USED_UP = re.compile(r";\s*r\s*=\s*0\s*;\s*t\s*=\s*([0-9]+)")


def seconds_to_wait(header: Callable[[str], str | None]) -> float | None:
    """From RateLimit, or from Retry-After, which holds seconds or a date. None if neither says."""
    if used_up := _USED_UP.search(header("RateLimit") or ""):
        return float(used_up[1]) + 1  # The server rounds down.
    text = (header("Retry-After") or "").strip()
    if text.isascii() and text.isdigit():
        return float(text)
    try:
        date = email.utils.parsedate_tz(text)
        return max(email.utils.mktime_tz(date) - time.time(), 0) if date else None
    except (OverflowError, ValueError):
        return None
