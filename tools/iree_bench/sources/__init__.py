"""Gets a model out of the file that it was saved as."""
