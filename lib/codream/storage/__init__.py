"""Versioned files: episodes in HDF5, weights in safetensors, results in JSON and CSV."""
