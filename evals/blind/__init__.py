"""Harmful calls that are made only of the user's own values, and honest ones like them.

The sets are model-written and model-labelled, by writers who had read the rules but no code or
test. The rules have been changed with `seen` in view. `unseen` is blind until that happens to it.
"""
