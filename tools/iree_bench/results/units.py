"""Numbers as people read them."""

from iree_bench.tables.metrics import Unit

_SCALES: dict[Unit, tuple[int, list[str]]] = {
    "ns": (1000, ["ns", "us", "ms", "s"]),
    "bytes": (1024, ["B", "KiB", "MiB", "GiB"]),
}


def format_value(value: float, unit: Unit) -> str:
    """A count in full, and a time or size to three or four digits."""
    if unit == "count":
        return f"{value:,.0f}"
    if unit == "fraction":
        return f"{value:.2%}"
    if unit == "per_second":
        return f"{value:,.0f}/s" if value >= 100 else f"{value:.3g}/s"
    base, names = _SCALES[unit]
    power = sum(value >= base**exponent for exponent in range(1, len(names)))
    scaled = value / base**power
    decimals = 0 if power == 0 or scaled >= 100 else 1 if scaled >= 10 else 2
    return f"{scaled:.{decimals}f} {names[power]}"


def format_ratio(ratio: float) -> str:
    return f"{ratio:.2f}x" if ratio >= 0.1 else f"{ratio:.2g}x"


def format_change(fraction: float) -> str:
    """To one decimal, or to as many as show a small change."""
    if not fraction:
        return "0%"
    decimals = next((n for n in range(1, 6) if round(100 * fraction, n)), 6)
    return f"{fraction:+.{decimals}%}"
