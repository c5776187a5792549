"""Sweeps: many analyses from one TOML file, each result kept as soon as it is finished.

A *source* is a set of scores, a log or a model. A *cell* is one analysis of one source, with one
value of each swept option. `run.run` takes these steps:

1. `config` checks the whole file and expands it into cells. `schema` takes the valid keys from the
   signatures of the public functions, and `sources` handles the `[scores.NAME]` tables.
2. `cell_cache` recalls the cells that an earlier run finished with the same inputs and code.
3. `analyses` computes the other cells, several at once, and `cell_cache` keeps each one.
4. `store` stacks the cells' results along the swept dimensions, and writes results.zarr.
5. `export` writes results.csv and results.json.

To add a kind of analysis, add it to `analyses.KINDS`. To add a generator of scores, add it to
`sources.GENERATORS`.
"""
