"""Collective dreaming: biased world models, their shared dreams, and the policies trained there."""
