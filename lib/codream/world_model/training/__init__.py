"""The losses of V, M, R, T and the coupling network, and their shared training loop."""
