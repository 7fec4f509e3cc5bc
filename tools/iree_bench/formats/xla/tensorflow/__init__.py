"""The formats that TensorFlow reads."""
