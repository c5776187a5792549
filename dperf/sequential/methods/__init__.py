"""One module for each sequential test, and the mathematics that they share."""
