"""The examples in docs/sidecars, which the tests run."""

import re
import tomllib
from pathlib import Path

_PAGES = Path(__file__).parents[2] / "docs" / "sidecars"


def example(page, language, ports=None):
    """A page's first block in a language, with the test's own ports."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", (_PAGES / f"{page}.md").read_text(), re.M | re.S)
    text = next(text for label, text in blocks if label == language)
    return re.sub(r"\b\d{4}\b", lambda found: str((ports or {}).get(int(found[0]), found[0])), text)


def bridge(page, ports=None):
    return tomllib.loads(example(page, "toml", ports))["bridges"][0]
