"""The `bench` command. It only parses arguments, calls a workflow and prints."""
