"""The networks, their stacked trainer, the baselines and the blend."""
