"""How the command line spells the options of the Python interface."""

import re
import shlex

# Any other keyword `some_name=value` is the flag `--some-name value`.
_IRREGULAR = {
    'polarity="distance"': "--distance",
    'polarity="similarity"': "--similarity",
    "polarity": "--distance or --similarity",
    "columns": "--column",
    "gallery_sizes": "--gallery-size",
    "group_shares": "--group-share",
    "predictors": "--predictor",
    "ranks": "--rank",
    "thresholds": "--threshold",
    "true_rates": "--true-rate",
    "weights": "--weight",
    "dperf.deduplication": "dperf dedup",
    "dperf.plan_pilot": "dperf pilot",
    "dperf.save": "dperf import",
    "dperf.suspect_pairs": "--list-suspects",
    "dperf.write_report": "dperf report",
}


def shell_spelling(python: str) -> str:
    """The flag for a keyword, with or without a value, or the command for a function.

    >>> [shell_spelling(each) for each in ("failed_value=-1", "same_samples=False", "ranks")]
    ['--failed-value=-1', '--no-same-samples', '--rank']
    >>> shell_spelling('predictors="auto"'), shell_spelling("dperf.sequential.plan")
    ('--predictor auto', 'dperf sequential plan')
    >>> shell_spelling('columns={"outcome": "status"}')
    '--column outcome=status'
    """
    if python in _IRREGULAR:
        return _IRREGULAR[python]
    one_entry = re.fullmatch(r'(\w+)=\{"(.+)": "(.*)"\}', python)
    if one_entry:
        keyword, name, value = one_entry.groups()
        return f"{shell_spelling(keyword)} {shlex.quote(f'{name}={value}')}"
    if python.startswith("dperf."):
        return python.replace(".", " ")
    keyword, _, value = python.partition("=")
    flag = _IRREGULAR.get(keyword, "--" + keyword.replace("_", "-"))
    if value in ("", "True"):
        return flag
    if value == "False":
        return "--no-" + flag.removeprefix("--")
    value = value.strip("\"'")
    return f"{flag}={value}" if value.startswith("-") else f"{flag} {value}"
