"""Passes over the scores, block by block, that leave small summaries for the estimators.

The scores may be far larger than memory, so nothing above this package reads them. Every scan has
the same three steps, which `engine` turns into Dask tasks:

1. A *plan* cuts the scores, whatever their layout, into blocks of about four million.
2. A *step* reduces a run of blocks to a summary.
3. A *join* merges the summaries.

The scans are:

- `identification`: a summary of each search, in one pass.
- `embeddings`: the same summaries straight from vectors, without working out every score.
- `verification`: exact counts of genuine and impostor scores, in two passes.

`cache` lets several analyses of the same scores share a scan, and `joint` lets identification and
verification share a read. `inventory` serves `dperf info`.
"""
