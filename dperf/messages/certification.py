"""The notes and errors of certification. A plan's keys are no flags, so they have no backticks."""

from dperf.messages import Message

# The plan

NOT_A_PLAN = Message(
    "not-a-plan", "`plan` must be a TOML file, a preset's name or a dict, not a {type}."
)
NO_SUCH_PLAN = Message(
    "no-such-plan", "There is no plan {path}. Name a TOML file, or one of: {presets}."
)
RESERVED_NAME = Message(
    "reserved-requirement-name",
    "requirements.{name}: that name is taken by the row of the [{name}] table. Choose another.",
)
CONFIDENCE_TOO_LOW = Message(
    "plan-confidence-too-low",
    "confidence must be at least 0.5, not {value}. It is the bound's level, such as 0.8.",
)
BETA_TOO_LARGE = Message(
    "plan-beta-too-large", "beta must be below {most:g} at this confidence. The default is 0.1."
)
LIMIT_TOO_SMALL = Message(
    "plan-limit-too-small", "limit must be at least {least:g}, not {value:g}. No test shows that."
)
ACCEPTABLE_AT_LIMIT = Message(
    "plan-acceptable-at-limit", "acceptable ({acceptable:g}) must be below limit ({limit:g})."
)
KEY_OF_ANOTHER_ERROR = Message(
    "plan-key-of-another-error", '{key} is only for error = "{error}". Remove it.'
)
KEY_NEEDS_BY = Message("plan-key-needs-by", '{key} needs by to name an attribute, as by = "sex".')
ROBUST_COUNTS_PEOPLE = Message(
    "robust-counts-people",
    'unit = "instance" is only for the schemes\' own methods. The robust bound counts people, as '
    "one person's fingers are not independent. Remove unit, or choose another method.",
)
BAD_QUOTA = Message(
    "bad-quota",
    "{group} must be the least and the most share of the crew, such as [0.25, 0.4], not {value!r}.",
)
QUOTAS_EXCEED_CREW = Message(
    "quotas-exceed-crew", "the least shares add up to {total:.0%}, so no crew can meet them."
)
REPORT_ITEM_NOT_TEXT = Message(
    "report-item-not-text", "report.{key} must be text, a number or a date."
)

# The logs and the crew's table

SAME_LOG_TWICE = Message(
    "same-log-twice",
    "{second} holds all of {first}, so those rows would count twice. Leave out {first}.",
)
NO_SUCH_COLUMN = Message(
    "plan-column-missing",
    "The plan's {place} needs a column {name!r}. The logs and the crew's table have: {known}. Add "
    "it to a log, or give a table of people and their attributes as `crew`.",
)
GROUPS_ARE_PEOPLE = Message(
    "groups-are-people",
    "{by} has {groups:,} values, so most of its groups are one person. Group by another column, "
    'or put numbers in bands with groups = ["18-30", "31-50", "51+"].',
)
CREW_WITHOUT_IDS = Message(
    "crew-without-ids",
    "The table in `crew` needs a column named subject, or one that `columns` names as the "
    "subject. It has: {found}.",
)
CREW_CONFLICT = Message(
    "crew-conflict", "The table in `crew` has different rows for the subject {id!r}. Keep one."
)
CREW_OF_OTHERS = Message(
    "crew-of-others",
    "The table in `crew` has none of the logs' people, such as {id!r}. Use the same ids in both.",
)

# Notes on a row of the result

OF_ROW = Message("of-requirement", "{row}: {note}", public=["row"])
NO_DATA = Message(
    "requirement-without-data", "The logs hold no {data} for it, so it cannot pass.", ["data"]
)
GROUP_NOT_STATED = Message(
    "group-not-stated",
    "These rows have no {by}, so not every group was judged. Fill it in, or give them a group of "
    "their own.",
    public=["by"],
)
REFERENCES_WITHOUT_GROUP = Message(
    "references-without-group",
    "The references' {by} is not known, so no comparison is known to be within the group. Give it "
    'in a table of the crew, or set pairs = "probe" to compare the group with anybody.',
    public=["by"],
)
TOO_FEW_SPECIES = Message(
    "too-few-species",
    "The plan asks for {least:,} species, and the logs have {found:,}.",
    public=["least", "found"],
)
TOO_FEW_PEOPLE = Message(
    "too-few-people-for-plan",
    "The plan asks for {least:,} people, and the logs have {found:,}.",
    public=["least", "found"],
)
TOO_FEW_INSTANCES = Message(
    "too-few-instances-for-plan",
    "The plan asks for {least:,} fingers or eyes, and {found:,} count so far.",
    public=["least", "found"],
)
TOO_FEW_ATTEMPTS = Message(
    "too-few-attempts-for-plan",
    "The plan asks for {least:,} {trials}, and the logs have {found:,}.",
    public=["least", "trials", "found"],
)
WAITS_FOR_CREW = Message("waits-for-crew", "It is judged once the crew has the plan's size.")
QUOTA_MISSED = Message(
    "quota-missed",
    "{share:.1%} of the people have {attribute} {group}. The quota is {least:.1%} to {most:.1%}.",
    public=["attribute", "group", "share", "least", "most"],
)
GUARANTEES_NO_CONFIDENCE = Message(
    "method-promises-no-risk",
    "The verdict rests on the {method} method, a scheme's own rule that guarantees no "
    "confidence. The robust bound stands beside it.",
    public=["method"],
)
ROBUST_BOUND_OVER_LIMIT = Message(
    "robust-bound-over-limit",
    "It passes by the scheme's rule, but the robust bound ({bound:.3g}) exceeds the limit "
    "({limit:g}). The test has not shown at the plan's confidence that the true rate is within "
    "the limit.",
    public=["bound", "limit"],
)
NOT_SHOWN_UNDER_LIMIT = Message(
    "not-shown-under-limit",
    "The rate is within the limit and its bound is not, so the test was too small for this device.",
)
PAIRS_WITHIN_GROUPS = Message(
    "pairs-within-groups",
    "A group's FMR leaves out comparisons with people of other groups, who match less often.",
)
NO_FAILURE_LOGGED = Message(
    "no-failure-logged",
    "No row is marked {rate}. The rate counts only the failures that the logs record.",
    public=["rate"],
)

# The command

SCORE_FLAGS_WITHOUT_SCORES = Message(
    "score-flags-without-scores",
    "The flags for reading scores need a score file and `threshold`. A log takes only `where` and "
    "`columns`.",
)
