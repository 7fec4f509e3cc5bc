"""The formats that become StableHLO."""
