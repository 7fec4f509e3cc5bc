"""The JSON files that the rules and one action hand to the next action."""
