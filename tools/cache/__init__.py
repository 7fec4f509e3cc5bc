"""The local cache, and the settings for any cache."""
