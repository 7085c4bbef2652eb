"""The laundering experiment's cases through other libraries, each in several set-ups."""
