"""Atari games from ale-py, under the Atari-100k protocol."""
