"""Scans that work on embeddings, and compute exactly only the scores that matter."""
