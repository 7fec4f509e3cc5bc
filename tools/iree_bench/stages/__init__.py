"""The steps from a source to a module. Each answers a request from `contracts`."""
