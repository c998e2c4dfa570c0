"""Writes reports to disk safely, and checks those that are there."""
