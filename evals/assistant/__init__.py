"""Ten days of a personal assistant, to count its questions."""
