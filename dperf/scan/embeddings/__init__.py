"""Scans that work on embeddings, and compute exactly only the scores that matter.

An exact score needs a float64 product. A float32 product is twice as quick, and its error has a
known bound. So it serves as a pre-filter: a score that is further than that bound from everything
it is compared with is counted as it is, and only the others are computed exactly.

`products` has the float32 vectors, their bound, and the tiles that verification counts. `scan`
summarises searches. Their kernels are in `dperf.scores.embedding_kernels`.
"""
