"""The errors about what the rows of a table of scores mean."""

from dperf.messages import Message

UNKNOWN_CLASS = Message(
    "unknown-class",
    "The column {name} has {label}, which is not genuine, impostor or attack. If it names attacks, "
    "pass `{as_species}`. If the column means something else, pass `{as_nothing}`.",
)
UNKNOWN_OUTCOME = Message(
    "unknown-outcome",
    "The column {name} may say which comparisons failed, but {label} could mean other things. If "
    "all but 0 and ok are failures, pass `{as_outcome}`. If not, pass `{as_nothing}`.",
)
MOSTLY_FAILURES = Message(
    "mostly-failures",
    "By the column {name}, {share:.0%} of the comparisons failed, as only 0 and ok are successes. "
    "If that is so, pass `{as_outcome}`. If the column means something else, pass `{as_nothing}`.",
    public=["share"],
)
NOT_YES_OR_NO = Message(
    "failure-flag-not-yes-or-no",
    "The column {name} must say yes or no, and not {label}. Mend it, or pass `{as_nothing}`.",
)
INSTANCE_MISSING = Message(
    "instance-missing",
    "Some comparisons of a person with themselves name the instance, such as the finger, of only "
    "one side. Fill in the other.",
)
INSTANCES_OF_ONE_SIDE = Message(
    "instances-of-one-side", "Give both probe_instances and reference_instances, or neither."
)
NO_INSTANCE_IN_COMMON = Message(
    "no-instance-in-common",
    "Only probes have the instances {probes}, and only references have {references}, so those have "
    "no mates. Spell them alike, or leave them out with `where`. If they are not fingers, eyes or "
    "the like, pass `{as_nothing}`.",
)
ROLE_NEEDS_PAIRS = Message(
    "role-needs-a-pair-table",
    "The column {name} marks some probes as attacks or failures, such as {label}, and only a table "
    "of pairs can hold those. Keep the other probes with `where`, or give a row for each pair. If "
    "the column means something else, rename it.",
)
REPEATED_FOR_EACH = Message(
    "pairs-repeated-for-each-value",
    "Each pair occurs once for each {name} ({values}), as if the table held several matchers. "
    'Choose one with where={{"{name}": "{first}"}}, measure each with by="{name}", or pool them '
    "with shards=True. If those are fingers or eyes, name each side's column in `columns`, as "
    "probe_instance and reference_instance.",
    shell="Each pair occurs once for each {name} ({values}), as if the table held several "
    "matchers. Choose one with --where {name}={first}, measure each with --compare or --by {name}, "
    "or pool them with --shards. If those are fingers or eyes, pass --column probe_instance=NAME "
    "and --column reference_instance=NAME.",
)
ONLY_ATTACKS = Message(
    "attacks-without-mates",
    "There are attacks but no mated pairs. To use them so, give `polarity`. If a column such as "
    'species does not name attacks, pass `columns={{"species": ""}}`.',
)
NOTHING_COUNTS = Message(
    "no-mated-or-non-mated-rows",
    "There are no mated or non-mated pairs: every row is an attack, another instance of the same "
    "person, or a failure to enrol.",
)
CONSTANT_SCORE_FOR_VALUES = Message(
    "constant-score-for-some-values",
    "Wherever the column {name} is {values}, the score is {score}, as if those comparisons had "
    "failed. If they did, pass `failed_value={score}` and `{as_nothing}`. If the score is a real "
    "one, pass only the latter.",
)
COPIED_PROBES = Message(
    "copied-matrix-rows",
    "{copies:,} of the {rows:,} probes looked at repeat the very numbers of another, as row "
    "{copy:,} does row {of:,}. They would count twice. Remove the copies, which a file appended to "
    "itself or a join may leave. If each is a search of its own, pass `shards=True`.",
    public=["copies", "rows"],
)
COPIED_ROWS = Message(
    "copied-rows",
    "{copies:,} of the {rows:,} rows looked at repeat the pair and the very score of another, as "
    "row {copy:,} does row {of:,}. They would count twice. Remove the copies, which a file "
    "appended to itself or a join may leave. If each is a comparison of its own, pass "
    "`shards=True`.",
    public=["copies", "rows"],
)
