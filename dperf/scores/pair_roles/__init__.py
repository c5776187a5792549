"""The one step that gives the columns of a table of pairs their roles, whatever it came from.

Names settle the score and the ids, in `main_roles`, before any row is read. The other roles may
rest on a column's words too, and a word such as "spoof" may first occur in the last row. So
`with_roles` settles those once the whole table has been read. `dperf.scores.roles` describes what
it makes.

    assign     those two functions
    columns    the text columns, and a record of the roles that they have been given
    outcomes   failures
    classes    genuine, impostor or attack
    instances  fingers, eyes and the like, also of a matrix
    rows       what all these together make of each row
"""

from dperf.scores.pair_roles.assign import main_roles, with_roles
from dperf.scores.pair_roles.classes import says_class, stated_classes
from dperf.scores.pair_roles.columns import MAIN_ROLES, OTHER_ROLES
from dperf.scores.pair_roles.instances import instances_of_both_sides, with_instances

__all__ = [
    "MAIN_ROLES",
    "OTHER_ROLES",
    "instances_of_both_sides",
    "main_roles",
    "says_class",
    "stated_classes",
    "with_instances",
    "with_roles",
]
