"""The notes and errors of predictions and studies."""
