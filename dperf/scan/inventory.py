"""What a set of scores holds, as `dperf info` and reports tell it."""

from typing import Any

import pandas as pd
import xarray as xr

from dperf.messages import Note
from dperf.messages.candidates import NO_VERIFICATION
from dperf.scan.identification import scan
from dperf.scan.identification.blocks import NoSearchesError, searches
from dperf.scan.identification.lists import CandidateLists
from dperf.scan.verification.first_pass import first_pass
from dperf.scan.verification.layouts import comparisons
from dperf.scores import attributes, ids, repeats, roles
from dperf.scores.candidates import is_candidate_lists
from dperf.scores.checks import checked_scores
from dperf.scores.ids import PairIds
from dperf.scores.list_evidence import as_a_sample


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


def inventory(scores: xr.Dataset) -> tuple[dict[str, Any], list[Note]]:
    """Facts about the scores by name, and a note if they cannot serve identification."""
    scores = repeats.pooled(scores)
    if is_candidate_lists(scores):
        return _list_inventory(scores)
    plan = comparisons(as_a_sample(scores))
    first = first_pass(plan, by_person=False, sampled=False)

    facts: dict[str, Any] = {}
    for name in ("layout", "metric", "polarity", "same_samples"):
        if name in plan.scores.attrs:
            facts[name] = plan.scores.attrs[name]
    facts["precision"] = str(first.genuine.dtype)
    for dim in ("probe", "reference", "pair"):
        if dim in plan.scores.sizes:
            facts[f"{dim}s"] = plan.scores.sizes[dim]
    facts["people_with_a_mate"] = first.people
    facts |= first.totals(first.impostor_bins.total)
    facts |= roles.role_counts(plan.scores, not_compared=first.not_compared)

    notes = []
    try:
        facts |= _search_facts(checked_scores(scores))
    except NoSearchesError as error:
        notes.append(error.note)
    facts["attributes"] = ", ".join(attributes.attribute_names(scores))
    return facts, notes


def _list_inventory(scores: xr.Dataset) -> tuple[dict[str, Any], list[Note]]:
    lists = CandidateLists.of(scores)
    facts = {
        "layout": scores.attrs["layout"],
        "polarity": scores.attrs["polarity"],
        "precision": str(lists.impostors.dtype),
        **_search_facts(scores),
        "shortest_list": int(lists.listed_people.min()),
        "longest_list": int(lists.listed_people.max()),
        "attributes": ", ".join(attributes.attribute_names(scores)),
    }
    return facts, [*lists.notes(), NO_VERIFICATION()]


def _search_facts(scores: xr.Dataset) -> dict[str, int]:
    trials = scan.all_trials(searches(scores, or_lists=True), top_k=0)
    mated = trials.mated
    if not len(mated):
        return {}
    return {
        "searches": len(mated),
        "searches_without_mate": len(trials) - len(mated),
        "tested_gallery_size": scan.measurable_size(mated),
    }
