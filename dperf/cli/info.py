"""`dperf info`."""

from dperf.cli.options import Json, runs_on_dask, takes_scores
from dperf.cli.output import print_json, print_notes
from dperf.cli.plotting import Plot, save_plot
from dperf.cli.source import Source
from dperf.formatting import cell


@runs_on_dask
@takes_scores
def info(source: Source, plot: Plot = None, json: Json = False) -> None:
    """Say what a score file or a store holds, and what it can be used for."""
    from dperf.scan.inventory import inventory

    facts, notes = inventory(scores := source.load())
    if json:
        print_json({"source": source.paths, "notes": notes}, [facts])
    else:
        for name, value in facts.items():
            print(f"  {name:{max(map(len, facts))}}  {cell(name, value)}")
    print_notes(notes)
    if plot:
        from dperf.report.analyses import distributions

        save_plot(distributions(scores), plot)
