"""The DVC pipeline: its paths, its stage specs, its scheduler and its workspaces."""
