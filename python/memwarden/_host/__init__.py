"""The host's contract, kept once for every adapter.

An adapter translates its framework's messages into the items of `prompt`, and calls a `Thread` at
four moments: a turn begins, the model is about to read, the model has replied, a tool is to run.
"""
