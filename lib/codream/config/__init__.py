"""The schema of `params.yaml`, its validation, and the profiles that overlay it."""
