"""Trains the weights of the tail model on synthetic matchers. See README.md."""
