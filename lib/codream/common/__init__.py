"""Infrastructure for every other package: configs, errors, the registry, seeds and workers."""
