"""Downloads files, and talks to GitHub."""
