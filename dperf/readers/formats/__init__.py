"""One module for each format of score file."""
