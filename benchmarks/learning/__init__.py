"""The env steps and CPU time that each method needs to reach a target return.

The peers' venvs import this package, so this module imports nothing.
"""
