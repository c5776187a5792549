"""The score files on the command line, the flags that say how to read them, and their provenance.

`ScoreFiles.from_flags` declares the flags once. `options.takes_scores` adds them to a verb.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import typer

from dperf._files import split_sheet
from dperf.cli.help import READING
from dperf.cli.output import print_notes, print_reading
from dperf.cli.values import size_or_none
from dperf.errors import DperfError
from dperf.formatting import heading
from dperf.messages import cli as messages
from dperf.messages.message import WITHHELD
from dperf.tables.vocabulary import ALL_COLUMN_NAMES, COLUMN_NAMES, find_name

if TYPE_CHECKING:
    import xarray as xr

    from dperf.logs import DecisionLog
    from dperf.tables.reading import Reading

# By the value of --distance/--similarity. With neither flag, `load` decides.
_POLARITIES = {True: "distance", False: "similarity", None: None}


def _reading_flag(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=READING)


def _file_flag(help: str) -> Any:
    return _reading_flag(metavar="FILE", help=help)


@dataclass(frozen=True)
class ScoreFiles:
    """The arguments of `dperf.load`, as the command line gave them.

    Attributes:
        paths: The files, or one store.
        options: The keywords of `load` that a flag set, other than the two below.
        score_columns: Each --score-column. Only --compare takes more than one.
        shards: Whether --shards was given.
    """

    paths: list[str]
    options: dict[str, Any]
    score_columns: list[str]
    shards: bool = False

    @classmethod
    def from_flags(
        cls,
        paths: Annotated[
            list[str], typer.Argument(metavar="SCORES...", help="A score file, shards or a store.")
        ],
        format: Annotated[
            str | None,
            _reading_flag(
                metavar="NAME",
                help="If it is ambiguous: labelled-matrix, unlabelled-matrix, pairs, candidates, "
                "lists, bob, kaldi, pyeer, pyeer-histogram, bee, bssr1 or embeddings.",
            ),
        ] = None,
        distance: Annotated[
            bool | None,
            _reading_flag("--distance/--similarity", help="Whether smaller scores are better."),
        ] = None,
        failed_value: Annotated[
            float | None,
            _reading_flag(metavar="SCORE", help="The score that marks a failed comparison."),
        ] = None,
        same_samples: Annotated[
            bool | None, _reading_flag(help="Whether one set of samples was compared with itself.")
        ] = None,
        score_column: Annotated[
            list[str] | None,
            _reading_flag(metavar="NAME", help="The matcher to read, if there are several."),
        ] = None,
        column: Annotated[
            list[str] | None,
            _reading_flag(
                metavar="ROLE=NAME", help="A column's own name, such as probe_subject=user."
            ),
        ] = None,
        where: Annotated[
            list[str] | None,
            _reading_flag(metavar="COLUMN=VALUE", help="Keep only these rows. Repeat for more."),
        ] = None,
        impostors: Annotated[
            str | None, _file_flag("Impostor scores, if SCORES are genuine.")
        ] = None,
        key: Annotated[
            str | None,
            _file_flag("Kaldi trials, pyeer true pairs, a BEE mask, or searches' mates."),
        ] = None,
        subject_pattern: Annotated[
            str | None, _reading_flag(metavar="REGEX", help="Finds the subject in a sample id.")
        ] = None,
        probe_subjects: Annotated[str | None, _file_flag("The subject of each row.")] = None,
        reference_subjects: Annotated[
            str | None, _file_flag("The subject of each reference.")
        ] = None,
        metric: Annotated[
            str | None,
            _reading_flag(metavar="cosine|dot|euclidean", help="For embeddings. Default: cosine."),
        ] = None,
        references: Annotated[str | None, _file_flag("The enrolled embeddings.")] = None,
        pool_references: Annotated[
            bool,
            _reading_flag(
                "--pool-references", help="Enrol each person with the mean of their embeddings."
            ),
        ] = False,
        attributes: Annotated[
            str | None, _file_flag("A table of groups, by subject or probe.")
        ] = None,
        enrolled: Annotated[
            str | None,
            _reading_flag(
                metavar="FILE|SIZE",
                help="For candidate lists: the ids of those enrolled, or how many.",
            ),
        ] = None,
        candidates: Annotated[
            bool | None, _reading_flag(help="Whether the rows are each search's best few.")
        ] = None,
        shards: Annotated[
            bool,
            _reading_flag(
                "--shards", help="The files are one matcher's, though their people recur."
            ),
        ] = False,
    ) -> Self:
        """Collect the flags. Each parameter here is a flag of every verb that reads scores."""
        options = {
            "format": format,
            "polarity": _POLARITIES[distance],
            "failed_value": failed_value,
            "same_samples": same_samples,
            "columns": _column_names(column) if column else None,
            "where": where_values(where),
            "impostors": impostors,
            "key": key,
            "subject_pattern": subject_pattern,
            "probe_subjects": probe_subjects,
            "reference_subjects": reference_subjects,
            "metric": metric,
            "references": references,
            "pool_references": pool_references or None,
            "attributes": attributes,
            "enrolled": None if enrolled is None else _size_or_file(enrolled),
            "candidates": candidates,
        }
        given = {name: value for name, value in options.items() if value is not None}
        return cls(paths, given, score_column or [], shards)

    @property
    def has_flags(self) -> bool:
        """Whether any flag for reading scores was given."""
        return bool(self.options or self.score_columns or self.shards)

    def load(self, *, scratch: str | None = None) -> "xr.Dataset":
        """The scores of one matcher. `scratch` is a folder for the reader's temporary files."""
        from dperf.readers.load import load

        if len(self.score_columns) > 1:
            raise DperfError(messages.SEVERAL_SCORE_COLUMNS())
        scores = load(self.paths, shards=self.shards, scratch=scratch, **self._keywords())
        print_reading(self._reading(scores), file_name(self.paths[0]))
        if len(self.paths) > 1 and not self.shards:
            print_notes([messages.POOLED_AS_SHARDS(files=len(self.paths))])
        return scores

    @property
    def holds_logs(self) -> bool:
        """Whether the files are logs of decisions, and not scores."""
        if not self._has_only_log_flags:
            return False
        from dperf.logs.sources import columns_of_each, is_log

        return all(
            map(is_log, self.paths, columns_of_each(self.paths, self.options.get("columns")))
        )

    def read_log(self, by: str | None = None) -> "DecisionLog":
        """The files as one log of decisions, which may be measured `by` some column."""
        from dperf.logs import read_logs
        from dperf.logs.columns import grouping_by

        if not self._has_only_log_flags:
            raise DperfError(messages.LOG_WITH_SCORE_FLAGS())
        options = {**self.options, "columns": grouping_by(by, self.options.get("columns"))}
        log = read_logs(self.paths, **options)
        for path, origin in zip(self.paths, log.origins, strict=True):
            if origin.reading:
                print_reading(origin.reading, file_name(path))
        return log

    @property
    def _has_only_log_flags(self) -> bool:
        has_score_flags = self.score_columns or self.shards
        return not has_score_flags and self.options.keys() <= {"where", "columns"}

    def provenance(self, label: str) -> dict[str, str]:
        """For a report's auditor: the files under `label`, and the flags that read them."""
        from dperf.sweep.sources import file_options

        facts = {}
        for number, path in enumerate(self.paths, start=1):
            numbered_label = f"{label} ({number})" if len(self.paths) > 1 else label
            facts[numbered_label] = _name_and_hash(path)
        keywords = self._keywords()
        for name, value in keywords.items():
            shown = _where_without_ids(value) if name == "where" else str(value)
            is_file = name in file_options(keywords)
            facts[heading(name)] = _name_and_hash(value) if is_file else shown
        return facts

    def _reading(self, scores: "xr.Dataset") -> "Reading":
        from dperf.readers.load import is_store
        from dperf.tables.reading import Reading

        reading = Reading.of(scores.attrs)
        return replace(reading, format="a store") if is_store(self.paths[0]) else reading

    def _keywords(self) -> dict[str, Any]:
        keywords = dict(self.options)
        if self.score_columns:
            keywords["score_column"] = ", ".join(self.score_columns)
        return keywords


def _size_or_file(text: str) -> int | str:
    """A size, such as 10M or 10,000, unless a file has that name."""
    size = size_or_none(text)
    return text if size is None or Path(text).exists() else size


def _column_names(flags: list[str]) -> dict[str, str]:
    """The file's own name for each role, from flags of the form ROLE=NAME."""
    names = {}
    for flag in flags:
        role, equals, name = flag.partition("=")
        if not equals:
            raise DperfError(messages.BAD_COLUMN_FLAG(text=flag))
        names[role.strip().lower().replace("-", "_")] = name
    return names


def where_values(flags: list[str] | None) -> dict[str, list[str]] | None:
    """The values to keep of each column, from --where flags of the form COLUMN=VALUE."""
    values: dict[str, list[str]] = {}
    for flag in flags or []:
        column, equals, value = flag.partition("=")
        if not equals or not column.strip():
            raise DperfError(messages.BAD_WHERE_FLAG(text=flag))
        values.setdefault(column.strip(), []).append(value)
    return values or None


def _where_without_ids(where: dict[str, list[str]]) -> str:
    """The rows that were chosen, for a report, which names no person and no sample."""
    conditions = []
    for column, values in where.items():
        is_id = find_name(column, ALL_COLUMN_NAMES) and not find_name(
            column, COLUMN_NAMES["matcher"]
        )
        conditions.append(f"{column}={WITHHELD if is_id else ' or '.join(values)}")
    return " and ".join(conditions)


def file_name(location: str) -> str:
    """The last part of a path or URL. Folders, and a URL's secrets, must stay out of a report."""
    if "://" not in location:
        return Path(location).expanduser().absolute().name
    without_query = location.partition("?")[0]
    last_part = without_query.rstrip("/").rpartition("/")[2]
    return last_part.rpartition("@")[2]  # a URL without a path may end in user:password@host


def _name_and_hash(location: str) -> str:
    """A file's name with its hash. A store or a folder has only its name."""
    from dperf.sweep.sources import file_sha256

    path = Path(location).expanduser()
    file = split_sheet(path).file
    if not file.is_file():
        return file_name(location)
    return f"{path.name} (SHA-256 {file_sha256(file)})"
