"""Generates the parts of the manual that come from code and data."""
