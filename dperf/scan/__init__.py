"""Passes over the scores, block by block, that leave small summaries for the estimators."""
