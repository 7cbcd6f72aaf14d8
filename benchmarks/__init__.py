"""Benchmarks of speed and fidelity. Each measures its baseline in the same run."""
