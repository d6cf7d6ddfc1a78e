"""One place in the pool: it keeps a process alive and feeds it the most urgent jobs."""

import asyncio
import logging
import time
from collections.abc import Callable

from confvfi.errors import ConfvfiError
from confvfi.workers.anchors import Anchors
from confvfi.workers.balancer import Balancer, Demand
from confvfi.workers.job import Job
from confvfi.workers.mailbox import Layout, Mailbox
from confvfi.workers.orders import Failure, Forget, WarmUp, Weigh
from confvfi.workers.process import OrderFailed, WorkerLost, WorkerProcess
from confvfi.workers.reports import Miss, Timing, WorkerState
from confvfi.workers.scheduler import Scheduler
from confvfi.workers.spawning import LONGEST_PAUSE, RestartPause
from confvfi.workers.trips import carry

log = logging.getLogger(__name__)

USUAL_LAYOUT = Layout((360, 640), (180, 320))
HANG_SECONDS = 3.0
WARM_UP_SECONDS = 180.0
WEIGH_INTERVAL = 1.0
LARGEST_GPU_BATCH = 8  # a CPU makes a batch no faster than its frames one by one


class Worker:
    def __init__(
        self, backend: str, device: str, ladder: list[str], on_timing: Callable[[Timing], None]
    ) -> None:
        self.device = device
        self.state = WorkerState.STARTING
        self.pid: int | None = None
        self.rendered = 0
        self.restarts = 0
        self.gpu_memory_bytes = 0
        self.balancer = Balancer()
        self.scheduler: Scheduler[Job] = Scheduler()
        self._backend = backend
        self._ladder = ladder
        self._on_timing = on_timing
        self._anchors = Anchors()
        self._news, self._new_demands = asyncio.Event(), asyncio.Event()
        self._failure_logged_at = 0.0
        self._weigh_at = 0.0
        self._loading = False

    def submit(self, job: Job) -> None:
        self.scheduler.add(job)
        job.answer.add_done_callback(lambda _: self.scheduler.remove(job))
        self._news.set()

    def demands_changed(self) -> None:
        self.balancer.rebalance(time.monotonic())
        self._new_demands.set()

    def release(self, demand: Demand) -> None:
        self.balancer.demands.remove(demand)
        for job in self.scheduler.jobs:
            if job.stream is demand:
                job.settle(Miss.CLOSED)
        self.scheduler.forget(demand)
        self._anchors.forget(demand)
        self._news.set()
        self.demands_changed()

    async def run(self, started: asyncio.Future[None]) -> None:
        """Runs until cancelled. Only a failure of the first start is raised."""
        mailbox = Mailbox.create()
        pause = RestartPause()
        try:
            while True:
                try:
                    await self._run_process(mailbox, started)
                except Exception as error:
                    if not started.done():
                        message = f"the worker on {self.device} did not start: {error}"
                        raise ConfvfiError(message) from error
                    log.warning("Replacing the worker on %s: %s", self.device, error)
                await pause.wait()
                self.restarts += 1
        finally:
            self.state = WorkerState.STOPPED
            mailbox.close()

    async def _run_process(self, mailbox: Mailbox, started: asyncio.Future[None]) -> None:
        process = WorkerProcess(self._backend, self.device, mailbox, self._news.set)
        self.pid = process.pid
        try:
            for model in self._ladder:
                await self._warm_up(process, WarmUp(model, USUAL_LAYOUT))
            self.state = WorkerState.READY
            self.demands_changed()
            if not started.done():
                started.set_result(None)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._keep_warm(process))
                while True:
                    await self._do_next(process)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            self.state, self.pid = WorkerState.RESTARTING, None
            for job in self.scheduler.jobs:
                job.settle(Miss.WORKER_DOWN)
            self.gpu_memory_bytes, self._weigh_at = 0, 0.0
            self._anchors = Anchors()
            self.balancer.costs.clear()
            self.demands_changed()
            await process.stop()

    async def _do_next(self, process: WorkerProcess) -> None:
        process.frames.check()
        now, on_gpu = time.monotonic(), self.device != "cpu"
        # Loading a model's library can hold the worker's interpreter for seconds.
        patience = HANG_SECONDS * (10 if self._loading else 1)
        for hopeless in self.scheduler.drop_hopeless(now):
            hopeless.settle(Miss.NO_TIME)
        if self._anchors.unwanted:
            unwanted, self._anchors.unwanted = self._anchors.unwanted, []
            await process.frames.ask(Forget(unwanted), patience)
        elif on_gpu and now >= self._weigh_at:
            self._weigh_at = now + WEIGH_INTERVAL
            self.gpu_memory_bytes = await process.frames.ask(Weigh(), patience)
        elif batch := self.scheduler.take_batch(now, LARGEST_GPU_BATCH if on_gpu else 1):
            if wanted := [job for job in batch if not job.answer.done()]:
                await self._render(process, wanted, patience)
        else:
            self._news.clear()
            try:
                async with asyncio.timeout(WEIGH_INTERVAL):
                    await self._news.wait()
            except TimeoutError:  # a hang is found even while no frame is asked for
                await process.frames.ask(Forget([]), patience)

    async def _keep_warm(self, process: WorkerProcess) -> None:
        balancer = self.balancer
        while True:
            self._new_demands.clear()
            if not (cold := [o for demand in balancer.demands for o in balancer.cold(demand)]):
                await self._new_demands.wait()
                continue
            try:
                await self._warm_up(process, cold[0])
            except OrderFailed as error:
                balancer.broken.add(cold[0])
                log.warning("%s cannot run at %s: %s", cold[0].model, cold[0].layout, error)
            except (WorkerLost, asyncio.CancelledError):  # either line may see a death first
                balancer.lost_during(cold[0])
                raise
            self.demands_changed()

    async def _warm_up(self, process: WorkerProcess, order: WarmUp) -> None:
        self._loading = all(order.model != warm.model for warm in self.balancer.costs)
        try:
            self.balancer.measured(order, await process.warm_ups.ask(order, WARM_UP_SECONDS))
        finally:
            self._loading = False

    async def _render(self, process: WorkerProcess, jobs: list[Job], patience: float) -> None:
        began, least = time.monotonic(), sum(job.least_seconds for job in jobs)
        for job in jobs:
            job.begun = True
        try:
            outcomes, compute = await carry(jobs, self._anchors, process, patience + 10 * least)
            now = time.monotonic()
            for job, outcome in outcomes.items():
                if isinstance(outcome, Failure):
                    self._fail(job, outcome, now)
                    continue
                share = job.least_seconds / least if least else 1
                if cost := self.balancer.costs.get(WarmUp(job.model, Layout.of(outcome))):
                    cost.record(now, share * (now - began))
                if now > job.deadline or job.answer.done():
                    job.settle(Miss.LATE)
                    continue
                job.settle(outcome)
                self.rendered += 1
                times = began - job.asked_at, share * compute, now - job.asked_at
                timing = Timing(job.model, self.device, *times, len(jobs))
                asyncio.get_running_loop().call_soon(self._on_timing, timing)
        finally:
            for job in jobs:
                job.settle(Miss.WORKER_DOWN)

    def _fail(self, job: Job, failure: Failure, now: float) -> None:
        job.settle(Miss.FAILED)
        self._anchors.forget(job.stream)
        if now - self._failure_logged_at > LONGEST_PAUSE:
            self._failure_logged_at = now
            log.warning("%s failed to make a frame: %s", job.model, failure.cause)
