"""The `codream` command, and everything that knows about `params.yaml`."""
