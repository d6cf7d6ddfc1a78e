from collections import Counter, namedtuple

from hypothesis import given
from hypothesis import strategies as st

from confvfi.workers.service.scheduler import Scheduler

Job = namedtuple("Job", "stream deadline least_seconds")


def drain(scheduler, jobs, now=0):
    """Run the jobs in simulated time, and return those that were begun."""
    for job in jobs:
        scheduler.add(job)
    begun = []
    while True:
        scheduler.drop_hopeless(now)
        if not (job := scheduler.take(now)):
            return begun
        now += job.least_seconds
        assert now <= job.deadline
        begun.append(job)


def test_the_earliest_deadline_goes_first():
    jobs = [Job("a", 90, 10), Job("b", 30, 10), Job("a", 20, 10)]
    assert [job.deadline for job in drain(Scheduler(), jobs)] == [20, 30, 90]


def test_a_hopeless_job_takes_no_time_from_others():
    assert drain(Scheduler(), [Job("a", 9, 10), Job("b", 10, 10)]) == [Job("b", 10, 10)]


def test_streams_take_turns_when_only_one_can_be_on_time():
    scheduler, served = Scheduler(), Counter()
    for now in range(0, 3000, 100):
        jobs = [Job(name, now + 12 + lag, 10) for lag, name in enumerate("abc")]
        served.update(job.stream for job in drain(scheduler, jobs, now))
    assert served == {"a": 10, "b": 10, "c": 10}


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 20), st.integers(0, 5)), max_size=20))
def test_fairness_costs_no_frame_when_all_can_be_on_time(plan):
    jobs, now = [], 0
    for stream, seconds, slack in plan:
        now += seconds
        jobs.append(Job(stream, now + slack, seconds))
    assert sorted(drain(Scheduler(), reversed(jobs))) == sorted(jobs)
