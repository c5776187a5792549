"""The plot of a plan's size."""

from matplotlib.axes import Axes

from dperf.certification.sizing import WHOLE_PLAN
from dperf.formatting import counted
from dperf.plotting import axes
from dperf.plotting.inputs import CERTIFICATION_SIZE, Results, comma_joined, of_kind
from dperf.plotting.slices import slices_along


def crew_sizes(results: Results, ax: Axes | None = None) -> Axes:
    """Plot the people that a whole plan needs when it stops early, for each quality of device.

    Args:
        results: What `certify` returns without logs, or a dict of such results by name.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes, with the median run as a mark, a bar up to 97.5% of runs, and a dashed line at
        the size of a fixed test.

    Example:
        >>> import dperf
        >>> plan = {"requirements": {"frr": {"error": "fnmr", "limit": 0.05}}}
        >>> dperf.plot.crew_sizes(dperf.size_test(plan, runs=20)).get_ylabel()
        'People (median)'
    """
    ax = axes.labelled_axes(ax, "", "People (median)")
    crews = [
        (each.name, crew)
        for each in of_kind(results, CERTIFICATION_SIZE)
        for crew in slices_along(each.result.sel(requirement=WHOLE_PLAN), "instances")
    ]
    devices = list(dict.fromkeys(name for _, crew in crews for name in crew["device"].values))
    for number, (name, crew) in enumerate(crews):
        instances = counted(int(crew["instances"]), "finger or eye", "fingers or eyes")
        label = comma_joined(name, f"{instances} each")
        style = axes.style_for(ax, label)
        offset = 0.5 * ((number + 0.5) / len(crews) - 0.5)
        places = [devices.index(device) + offset for device in crew["device"].values]
        ax.vlines(places, crew["subjects_50"], crew["subjects_97_5"], color=style.colour)
        ax.plot(
            places, crew["subjects_50"], style.marker, color=style.colour, label=axes.escaped(label)
        )
        ax.axhline(float(crew["fixed_subjects"]), color=style.colour, linestyle="--", linewidth=1)
    axes.add_legend_entry(ax, "up to 97.5% of tests")
    axes.add_legend_entry(ax, "fixed test", linestyle="--")
    ax.set_xticks(range(len(devices)), [device.replace(" limit", "\nlimit") for device in devices])
    ax.update_datalim([(0, 0)])
    ax.autoscale_view()
    ax.yaxis.set_major_formatter("{x:,.0f}")
    return axes.finish(ax, legend="below")
