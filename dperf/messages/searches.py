"""The errors of the scans that summarise searches."""

from dperf.messages import Message

NO_SUBJECT_IDS = Message(
    "searches-need-subjects",
    "These scores have no subject ids, so they cannot form searches of a gallery of people. "
    "They serve verification only.",
)
REPEATED_PAIR = Message(
    "searches-repeated-pair",
    "Pair {row:,} repeats a comparison of {probe} with {reference}, so the rows are attempts and "
    "cannot form searches. They serve verification only. If they are different samples, give the "
    "probes and references ids of their own. If a row was copied by mistake, remove it.",
    ["row"],
)
VARIES_WITHIN_SEARCH = Message(
    "attribute-varies-within-search", "It differs between the pairs of one probe."
)
NO_MATED_SEARCHES = Message(
    "no-mated-searches", "There are no mated pairs, so no search can succeed. Check the subjects."
)
SEARCHES_WITHOUT_RIVALS = Message(
    "searches-without-rivals",
    "{count:,} of {searches:,} probes with a mate were compared with nobody else, so there is no "
    "gallery size that all searches reach. Leave them out to use the others.",
    ["count", "searches"],
)
GALLERY_TOO_LARGE_TO_MEASURE = Message(
    "gallery-too-large-to-measure",
    "A measured rate in a gallery of {wanted:,} needs that many people in every search, and some "
    "have only {tested:,}. Use `dperf.predict` for larger galleries.",
    ["wanted", "tested"],
)
TOO_MANY_KEPT_SCORES = Message(
    "too-many-kept-scores",
    "Keeping {top_k:,} impostors for each of {searches:,} searches is past the limit of "
    "{limit:,} scores. Select fewer probes with .isel(probe=...).",
    ["top_k", "searches", "limit"],
)
