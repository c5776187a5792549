"""The plans that come with dperf. Each is a TOML file in plans/."""

from importlib.resources import files

from dperf._validation import choice

NAMES = ("common-criteria", "nist-800-63b", "fido-example")


def preset_text(name: str) -> str:
    """The TOML of a plan that comes with dperf, to save and edit.

    Args:
        name: "common-criteria", "nist-800-63b" or "fido-example".

    Returns:
        The plan, with its comments and an empty `[report]` table to fill in.

    Example:
        >>> from dperf.certification import preset_text
        >>> "limit = 1e-4" in preset_text("common-criteria")
        True
    """
    folder = files("dperf.certification") / "plans"
    plan = (folder / f"{choice(name, 'plan', NAMES)}.toml").read_text(encoding="utf-8")
    return plan + "\n" + (folder / "_report.toml").read_text(encoding="utf-8")
