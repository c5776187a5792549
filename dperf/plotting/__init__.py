"""The plots that `dperf.plot` offers, and their layout in figures.

A plot takes its argument apart into single named results (`inputs`), picks the points to show
(`slices`, `thinning`; `curves` where it was given scores), and draws them with the shared look
(`axes`, `scales`). The plots themselves are in `measured`, `prediction` and `sequential`.

`--plot` and the report ask `figures` which plots suit some results, and `drawing` to render them.

To plot a new kind of result:

1. Add the kind to `inputs.MADE_BY`.
2. Write its plot in the module of its subject, or in a new one, and export it from `dperf.plot`.
3. Write a function that yields its titled panels, and add that to `figures.PANEL_MAKERS`.
"""
