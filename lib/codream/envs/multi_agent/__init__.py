"""The interface of multi-agent environments, and its implementation for any PettingZoo one."""
