"""The journal: it logs ended streams and problems, and keeps the newest of each for the API."""

import logging
from collections import deque
from dataclasses import asdict, replace

from confvfi_server.common.metrics import Metrics
from confvfi_server.common.names import room_of
from confvfi_server.common.records import Problem, StreamSummary

log = logging.getLogger(__name__)

KEPT = 500
_REPEAT_SECONDS = 600  # a client that tries again within this time is not warned of again
_MAIN_REASONS = 3


class Journal:
    def __init__(self, metrics: Metrics) -> None:
        self.summaries: deque[StreamSummary] = deque(maxlen=KEPT)  # both are newest first
        self.problems: deque[Problem] = deque(maxlen=KEPT)
        self._metrics = metrics

    def add(self, record: StreamSummary | Problem) -> None:
        if isinstance(record, Problem):
            self._add_problem(record)
            return
        self.summaries.appendleft(record)
        fields = {"event": "summary", "stream": record.name, "summary": asdict(record)}
        log.info("%s", _describe(record), extra=fields)

    def _add_problem(self, problem: Problem) -> None:
        self._metrics.problems.labels(problem.cause).inc()
        earlier = next((known for known in self.problems if _repeats(problem, known)), None)
        if earlier:
            self.problems.remove(earlier)
            problem = replace(problem, count=earlier.count + 1)
        else:
            who = f"A {problem.role} of {_label(problem.stream, problem.display_name)}"
            fields = {"event": problem.cause, "stream": problem.stream}
            log.warning("%s: %s", who, problem.message, extra=fields)
        self.problems.appendleft(problem)


def _repeats(problem: Problem, known: Problem) -> bool:
    def subject(one: Problem) -> object:
        # Someone in a room comes back with a new stream.
        room = room_of(one.stream)
        return (
            one.cause,
            one.role,
            (room, one.display_name) if room and one.display_name else one.stream,
        )

    return problem.at - known.at < _REPEAT_SECONDS and subject(problem) == subject(known)


def _label(stream: str, display_name: str | None) -> str:
    """The name is quoted, since it is a user's own text."""
    return f"{stream} ({display_name!r})" if display_name else stream


def _describe(summary: StreamSummary) -> str:
    seconds = summary.ended_at - summary.started_at
    start = f"Stream {_label(summary.name, summary.display_name)} lasted {seconds:.0f} s"
    if not summary.width:
        return f"{start}, with no picture"
    reasons = [f"{reason} {slots}" for reason, slots in summary.unfilled.items()]
    return (
        f"{start}: {summary.codec} {summary.width}x{summary.height}, "
        f"{summary.input_fps or 0} fps in and {summary.output_fps or 0} out, "
        f"filled for {summary.filled_seconds:.0f} s, "
        f"delay {summary.mean_delay_ms:.0f} ms (at most {summary.max_delay_ms:.0f}), "
        f"unfilled slots: {', '.join(reasons[:_MAIN_REASONS]) or 'none'}"
    )
