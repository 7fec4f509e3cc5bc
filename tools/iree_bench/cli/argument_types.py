"""Types for argparse, which names them in its errors."""

import math


def seconds(text: str) -> float:
    if not 0 <= (value := float(text)) < math.inf:
        raise ValueError(text)
    return value


def positive(text: str) -> int:
    if not 0 < (value := int(text)) < 2**31:
        raise ValueError(text)
    return value


def web_address(text: str) -> str:
    if not text.startswith(("http://", "https://")):
        raise ValueError(text)
    return text
