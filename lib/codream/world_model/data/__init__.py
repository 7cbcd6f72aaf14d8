"""From environments and recordings to rollouts, latents and the inputs of a group."""
