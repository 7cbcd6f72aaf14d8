"""Multi-agent RL with learned communication: ARMI, its baselines, and A3C."""
