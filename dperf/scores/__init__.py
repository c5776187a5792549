"""One matcher's scores as a labelled xarray Dataset, and the Zarr store that keeps it.

Making scores:
    model       the three layouts, and `from_matrix`, `from_trials` and `from_pairs`
    embeddings  `from_embeddings`
    pair_roles  the roles of a table's columns; `repeats` notices several matchers in one table
    candidates  the layout of candidate lists, from `candidate_arrays` or `candidate_tables`, with
                their gallery in `enrolled`; `list_evidence` and `partial_searches` tell lists
                from a sample of pairs
    synthetic   seeded scores of any size
    checks      what the user declares, and the checks that every constructor and analysis runs
                (`spellings`, `same_sample`, `value_checks` and `failure_codes` hold some of them)
    templates   pooling several embeddings into one

Reading them:
    ids         subjects and samples as integer codes, whatever the layout
    roles       attacks, instances, failures and transactions, and which rows count
    selection   `where`, on scores that have been read
    attributes  groups of probes
    vectors     the embeddings that a lazy `score` is computed from, with `embedding_kernels`
    chunks      blocks of rows for tasks; `rowwise` applies a function to long arrays
    provenance  what a lazy array was made from, which lets a scan take a shorter way

Storing them:
    store        `save` and `open_store`
    zarr_chunks  reading and writing one array
    location     folders and URLs
"""
