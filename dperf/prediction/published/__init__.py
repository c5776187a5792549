"""The published prediction methods."""
