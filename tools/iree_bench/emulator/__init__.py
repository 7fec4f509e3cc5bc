"""Runs a module for another CPU under QEMU, checks it and counts its instructions."""
