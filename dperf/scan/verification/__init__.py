"""The two passes that count genuine and impostor scores."""
