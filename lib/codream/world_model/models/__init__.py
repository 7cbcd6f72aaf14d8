"""The paper's V, M, R, T, A and C, and the coupling network. No model imports a trainer."""
