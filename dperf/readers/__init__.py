"""Score files, read into the data model of `dperf.scores`. Readers know no statistics.

1. `load` checks its arguments, and gathers them in a `request.LoadRequest`.
2. Unless the user named the format, `detect` recognises it.
3. That format's reader, in `formats/`, turns the files into arrays, and passes them to one of the
   `from_` constructors, which checks them. **A new format goes in `formats/`.**
4. `metadata` joins a table of attributes to the result, if there is one.

The other modules hold what several formats share:

- `npy`: NumPy's .npy files, which may hold a matrix, embeddings, a list of scores or ids.
- `named_arrays`: the roles of the arrays in an .npz, MATLAB, HDF5 or safetensors file.
- `labelled_rows`: a table whose rows are a label and many numbers.
- `subjects`: the person of each sample, from a pattern, a file or the mated pairs.
- `spool`: arrays that grow a batch at a time, in memory or in a scratch file.
- `embedding_check`: keeps embeddings from passing for a score matrix.

Text and Parquet are read through `dperf.tables`.
"""
