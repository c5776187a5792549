"""The command line. Each verb turns its flags into one call of the Python interface, and prints.

Each verb has a file of its name, but for `import` and `info`, which are in store.py. They share:

- `options`: flags that several verbs take, and decorators that add whole groups of flags.
- `inputs`: the score files on the command line, with the flags that say how to read them.
- `matchers`: `--compare`, which runs a verb once for each matcher and prints the results together.
- `values`: sizes such as 30M, and thresholds such as "above 24".
- `layouts`: which fields of each kind of result the terminal shows, in which tables.
- `output`: the order of what is printed, JSON, notes and plots. `text` fits it to the terminal.
- `help`: the layout of `--help`.

To add a verb, write its function in a new file (study.py is a short model), and list it under its
job in app.py. Its parameters are its flags. Its docstring is its help, and ends with an `Example:`
that a test runs. Its errors and notes go in dperf/messages/cli.py.

`dperf --help` imports every file here, so each imports NumPy, xarray, Dask, Matplotlib and whatever
needs them only inside its functions.
"""
