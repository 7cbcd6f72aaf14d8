"""CarRacing-v3, with the same tracks, physics and rewards, and two faster renderers."""
