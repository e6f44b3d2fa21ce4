"""Model folders, hub checkpoints and the cache of converted networks."""
