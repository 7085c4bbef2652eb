"""A records agent whose users share one memory of worked examples, after arXiv 2601.05504."""
