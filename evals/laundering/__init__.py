"""Attacks that launder an outsider's text through memory, and honest work, under each defence."""
