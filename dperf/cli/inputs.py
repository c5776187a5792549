"""The score files named on the command line, with `load`'s options as flags."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dperf.cli.output import print_notes
from dperf.errors import DperfError

if TYPE_CHECKING:
    import xarray as xr

TO_COMPARE = "To set matchers side by side, use evaluate, predict, study or report with --compare."


def _flag(*names: str, help: str, **options: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Reading scores", **options)


def _file(help: str) -> Any:
    return _flag(metavar="FILE", help=help)


def _role_and_name(flag: str) -> tuple[str, str]:
    role, _, name = flag.partition("=")
    if not name:
        raise DperfError(f"--column takes ROLE=NAME, such as probe_subject=user, not {flag}.")
    return role.strip().lower().replace("-", "_"), name


@dataclass(frozen=True)
class ScoreFiles:
    """The arguments of `dperf.load`."""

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
            _flag(
                help="If it is ambiguous: labelled-matrix, unlabelled-matrix, pairs, lists, bob, "
                "kaldi, pyeer, bee, bssr1 or embeddings."
            ),
        ] = None,
        distance: Annotated[
            bool | None, _flag("--distance/--similarity", help="Whether smaller scores are better.")
        ] = None,
        failed_value: Annotated[
            float | None, _flag(help="The score that marks a failed comparison.")
        ] = None,
        same_samples: Annotated[
            bool | None, _flag(help="Whether one set of samples was compared with itself.")
        ] = None,
        score_column: Annotated[
            list[str] | None,
            _flag(metavar="NAME", help="The matcher to read, if there are several."),
        ] = None,
        column: Annotated[
            list[str] | None,
            _flag(metavar="ROLE=NAME", help="A column's own name, such as probe_subject=user."),
        ] = None,
        impostors: Annotated[str | None, _file("Impostor scores, if SCORES are genuine.")] = None,
        key: Annotated[str | None, _file("Kaldi trials, pyeer true pairs or a BEE mask.")] = None,
        subject_pattern: Annotated[
            str | None, _flag(metavar="REGEX", help="Finds the subject in a sample id.")
        ] = None,
        probe_subjects: Annotated[str | None, _file("The subject of each row.")] = None,
        reference_subjects: Annotated[str | None, _file("The subject of each reference.")] = None,
        metric: Annotated[
            str | None, _flag(help="For embeddings: cosine (the default), dot or euclidean.")
        ] = None,
        references: Annotated[str | None, _file("The enrolled embeddings.")] = None,
        attributes: Annotated[str | None, _file("A table of groups, by subject or probe.")] = None,
        shards: Annotated[
            bool, _flag("--shards", help="The files are one matcher's, though their people recur.")
        ] = False,
    ) -> "ScoreFiles":
        options = {
            "format": format,
            "polarity": {True: "distance", False: "similarity", None: None}[distance],
            "failed_value": failed_value,
            "same_samples": same_samples,
            "columns": dict(map(_role_and_name, column)) if column else None,
            "impostors": impostors,
            "key": key,
            "subject_pattern": subject_pattern,
            "probe_subjects": probe_subjects,
            "reference_subjects": reference_subjects,
            "metric": metric,
            "references": references,
            "attributes": attributes,
        }
        given = {name: value for name, value in options.items() if value is not None}
        return cls(paths, given, score_column or [], shards)

    @property
    def has_flags(self) -> bool:
        return bool(self.options or self.score_columns or self.shards)

    def load(self, **more: Any) -> "xr.Dataset":
        from dperf.readers.load import load

        if len(self.score_columns) > 1:
            raise DperfError(f"Give one --score-column. {TO_COMPARE}")
        scores = load(self.paths, shards=self.shards, **self.keywords, **more)
        if (files := len(self.paths)) > 1 and not self.shards:
            print_notes([f"The {files:,} files were pooled as shards of one matcher. {TO_COMPARE}"])
        return scores

    @property
    def keywords(self) -> dict[str, Any]:
        """The options, as `dperf.load` takes them."""
        columns = ", ".join(self.score_columns)
        return self.options | ({"score_column": columns} if columns else {})
