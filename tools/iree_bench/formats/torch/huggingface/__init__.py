"""Hugging Face's models, as the importer and the peer both load them."""
