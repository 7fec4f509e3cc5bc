"""The Retry-After header. A repository rule uses this too, so it imports no wheel."""

import email.utils
import time

MAX_WAIT_SECONDS = 600  # In all, for one download.


def seconds_to_wait(header: str | None) -> float | None:
    """The header holds seconds or a date. Returns None if it holds neither."""
    text = (header or "").strip()
    if text.isascii() and text.isdigit():
        return float(text)
    try:
        date = email.utils.parsedate_tz(text)
        return max(email.utils.mktime_tz(date) - time.time(), 0) if date else None
    except (OverflowError, ValueError):
        return None
