"""Scores in the real environment, baselines, and analyses of world models."""
