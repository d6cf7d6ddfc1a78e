"""The examples in docs/sidecars, which the tests run."""

import re
import tomllib
from pathlib import Path

_PAGES = Path(__file__).parents[2] / "docs" / "sidecars"


def examples(page, language, ports=None):
    """A page's blocks in a language, with the test's own ports."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", (_PAGES / f"{page}.md").read_text(), re.M | re.S)

    def moved(found):
        return str((ports or {}).get(int(found[0]), found[0]))

    return [re.sub(r"\b\d{4}\b", moved, text) for label, text in blocks if label == language]


def example(page, language, ports=None):
    return examples(page, language, ports)[0]


def bridge(page, ports=None):
    return tomllib.loads(example(page, "toml", ports))["bridges"][0]
