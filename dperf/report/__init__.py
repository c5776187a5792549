"""The HTML report.

`page.write_report` computes results from any scores (`analyses`), and fills the template
`page.html.jinja` with three parts:

1. The answer (`opening`): a table and a few sentences on what was asked (`answers`), and what is
   left out. The results that nobody asked for follow in the same form.
2. The figures, which `dperf.plotting.figures` chooses.
3. The auditor's tables of every setting and field (`tables`).

A certification comes before them, in pages of its own (`certification`).

A report leaves the lab, so it shows notes and errors only as `notes` words them.

To report a new kind of result:

1. Write its rows and sentences in a module of `answers`.
2. Add one entry to `kinds.KINDS`. The auditor's tables then follow from `dperf.fields`.
3. Add its plots as the docstring of `dperf.plotting` says.
"""
