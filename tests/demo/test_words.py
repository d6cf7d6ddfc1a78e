"""The pages have words for all that the relay can report."""

import re
from importlib.resources import files

from confvfi.timeline.slots import Reason
from confvfi_server.common.records import ProblemCause


def keys_of(table, path):
    script = files("confvfi_demo").joinpath("static", path).read_text()
    return set(re.findall(r'^  (\w+): "', script.partition(table)[2], re.M))


def test_every_reason_and_problem_has_its_words():
    assert set(Reason) <= keys_of("REASONS", "words.js")
    assert set(ProblemCause) <= keys_of("PROBLEMS", "dashboard/tables.js")
