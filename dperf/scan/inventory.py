"""What a set of scores holds."""

from typing import Any

import pandas as pd
import xarray as xr

from dperf.scan.identification import scan
from dperf.scan.identification.blocks import searches_if_any
from dperf.scan.verification.blocks import comparisons
from dperf.scan.verification.first_pass import survey as first_pass
from dperf.scores import attributes, ids
from dperf.scores.ids import PairIds


def sample_counts(scores: xr.Dataset) -> dict[str, int]:
    """How many probe and reference samples there are, where they have ids. No score is read."""
    sides = ("probe", "reference")
    if scores.attrs["layout"] != "pairs":
        return {f"{side}_samples": scores.sizes[side] for side in sides if side in scores.sizes}
    if not all(ids.has_column(scores, side) for side in sides):
        return {}
    pairs = PairIds.of(scores)
    return {
        "probe_samples": len(pd.unique(pairs.probe_sample)),
        "reference_samples": len(pd.unique(pairs.reference_sample)),
    }


def inventory(scores: xr.Dataset) -> tuple[dict[str, Any], list[str]]:
    """Facts by name, and notes on what the scores cannot do."""
    pairs = comparisons(scores)
    plan, notes = searches_if_any(pairs.scores)
    survey = first_pass(pairs, by_person=False, sampled=False)
    trials = scan.all_trials(plan, top_k=0) if plan else None
    attrs, sizes = pairs.scores.attrs, pairs.scores.sizes
    facts = {
        **{n: attrs[n] for n in ("layout", "metric", "polarity", "same_samples") if n in attrs},
        "precision": str(survey.genuine[0].dtype),
        **{f"{dim}s": sizes[dim] for dim in ("probe", "reference", "pair") if dim in sizes},
        "people_with_a_mate": survey.people,
        **survey.totals(survey.bins.total),
    }
    if trials and len(mated := trials.mated):
        facts["searches"] = len(mated)
        facts["searches_without_mate"] = len(trials) - len(mated)
        facts["tested_gallery_size"] = scan.measurable_size(mated)
    return {**facts, "attributes": ", ".join(attributes.attribute_names(scores))}, notes
