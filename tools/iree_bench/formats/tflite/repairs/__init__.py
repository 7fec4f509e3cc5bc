"""Replaces the TFLite operators that the converter or IREE lacks, or gets wrong."""
