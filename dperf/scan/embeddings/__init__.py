"""Scans that work on embeddings, and compute exactly only the scores that matter.

An exact score needs a float64 product. Products of fewer bits are quicker, and their error has a
known bound. So they serve as a pre-filter: a score that is further than that bound from everything
it is compared with is counted as it is, and only the others are computed exactly.

    scan       the tasks that summarise searches
    prefilter  what each of those tasks does, with 8-bit products or else float32 ones
    matmul     the products themselves
    products   the float32 tiles that verification counts

Their kernels are in `dperf.scores.embedding_kernels`.
"""
