"""Gets a model, data or results out of the file that they were saved as."""
