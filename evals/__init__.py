"""The experiments behind docs/evidence. `scripts/evals` runs them."""
