"""The dream as a batched environment, and the paper's Algorithm 1."""
