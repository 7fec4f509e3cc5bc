"""Matches names against patterns."""

visibility(["//bench_rules/...", "//tests/..."])

def matches(pattern, text):
    """Whether the whole text fits the pattern, in which `*` stands for any characters.

    Args:
      pattern: The pattern.
      text: The text.

    Returns:
      A bool.
    """
    parts = pattern.split("*")
    if len(parts) == 1:
        return pattern == text
    if not text.startswith(parts[0]):
        return False
    text = text[len(parts[0]):]
    for part in parts[1:-1]:
        if part not in text:
            return False
        text = text[text.index(part) + len(part):]
    return text.endswith(parts[-1])
