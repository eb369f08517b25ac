"""Checks of the simulated agents against the real log."""
