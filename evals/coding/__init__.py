"""The ready policy for coding agents, on real sessions and on public attacks."""
