"""Harmful calls that are made only of the user's own values, and honest ones like them.

The sets are model-written and model-labelled, by writers who had read the rules but no code or
test. A set moves to tests/requests once the rules have been changed with it in view.
"""
