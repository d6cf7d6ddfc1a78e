"""One place in the pool: it keeps a process alive and feeds it the most urgent job."""

import asyncio
import logging
import time
from collections.abc import Callable

from confvfi.errors import ConfvfiError
from confvfi.workers.anchors import Anchors
from confvfi.workers.balancer import Balancer, Demand
from confvfi.workers.job import Job
from confvfi.workers.mailbox import Layout, Mailbox
from confvfi.workers.orders import Forget, WarmUp, Weigh
from confvfi.workers.process import OrderFailed, WorkerLost, WorkerProcess
from confvfi.workers.reports import Miss, Timing, WorkerState
from confvfi.workers.scheduler import Scheduler

log = logging.getLogger(__name__)

USUAL_LAYOUT = Layout((360, 640), (180, 320))
HANG_SECONDS = 3.0
WARM_UP_SECONDS = 180.0
LONGEST_PAUSE = 30.0
WEIGH_INTERVAL = 1.0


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
        self._news = asyncio.Event()
        self._failure_logged_at = 0.0
        self._weigh_at = 0.0

    def submit(self, job: Job) -> None:
        self.scheduler.add(job)
        job.answer.add_done_callback(lambda _: self.scheduler.remove(job))
        self._news.set()

    def demands_changed(self) -> None:
        self.balancer.rebalance(time.monotonic())
        self._news.set()

    def release(self, demand: Demand) -> None:
        self.balancer.demands.remove(demand)
        for job in self.scheduler.jobs:
            if job.stream is demand:
                job.settle(Miss.CLOSED)
        self.scheduler.forget(demand)
        self._anchors.forget(demand)
        self.demands_changed()

    async def run(self, started: asyncio.Future[None]) -> None:
        """Runs until cancelled. Only a failure of the first start is raised."""
        mailbox = Mailbox.create()
        pause = 0.0
        try:
            while True:
                began = time.monotonic()
                try:
                    await self._run_process(mailbox, started)
                except Exception as error:
                    if not started.done():
                        message = f"the worker on {self.device} did not start: {error}"
                        raise ConfvfiError(message) from error
                    log.warning("Replacing the worker on %s: %s", self.device, error)
                # A process that keeps dying must not eat the cores that calls need.
                pause = 0.0 if time.monotonic() - began > 2 * LONGEST_PAUSE else pause
                await asyncio.sleep(pause)
                pause = min(2 * pause + 0.25, LONGEST_PAUSE)
                self.restarts += 1
        finally:
            self.state = WorkerState.STOPPED
            mailbox.close()

    async def _run_process(self, mailbox: Mailbox, started: asyncio.Future[None]) -> None:
        process = WorkerProcess(self._backend, self.device, mailbox, self._news.set)
        self.pid = process.pid
        try:
            for model in self._ladder:
                order = WarmUp(model, USUAL_LAYOUT)
                self.balancer.measured(order, await process.ask(order, WARM_UP_SECONDS))
            self.state = WorkerState.READY
            self.demands_changed()
            if not started.done():
                started.set_result(None)
            while True:
                await self._do_next(process, mailbox)
        finally:
            self.state, self.pid = WorkerState.RESTARTING, None
            for job in self.scheduler.jobs:
                job.settle(Miss.WORKER_DOWN)
            self.gpu_memory_bytes, self._weigh_at = 0, 0.0
            self._anchors = Anchors()
            self.balancer.costs.clear()
            self.demands_changed()
            await process.stop()

    async def _do_next(self, process: WorkerProcess, mailbox: Mailbox) -> None:
        process.check()
        now = time.monotonic()
        for hopeless in self.scheduler.drop_hopeless(now):
            hopeless.settle(Miss.NO_TIME)
        if self._anchors.unwanted:
            unwanted, self._anchors.unwanted = self._anchors.unwanted, []
            await process.ask(Forget(unwanted), HANG_SECONDS)
        elif self.device != "cpu" and now >= self._weigh_at:
            self._weigh_at = now + WEIGH_INTERVAL
            self.gpu_memory_bytes = int(await process.ask(Weigh(), HANG_SECONDS))
        elif job := self.scheduler.take(now):
            if not job.answer.done():
                await self._render(process, mailbox, job)
        elif cold := [o for demand in self.balancer.demands for o in self.balancer.cold(demand)]:
            await self._warm_up(process, cold[0])
        else:
            self._news.clear()
            await self._news.wait()

    async def _warm_up(self, process: WorkerProcess, order: WarmUp) -> None:
        try:
            self.balancer.measured(order, await process.ask(order, WARM_UP_SECONDS))
        except OrderFailed as error:
            self.balancer.broken.add(order)
            log.warning("%s cannot run at %s: %s", order.model, order.layout, error)
        except WorkerLost:
            self.balancer.lost_during(order)
            raise
        self.demands_changed()

    async def _render(self, process: WorkerProcess, mailbox: Mailbox, job: Job) -> None:
        job.begun = True
        began, compute = time.monotonic(), 0.0
        try:
            for step, picture in self._anchors.steps(job):
                if picture:
                    mailbox.put(picture)
                compute += await process.ask(step, HANG_SECONDS + 10 * job.least_seconds)
            made = mailbox.take(step.layout)
            now = time.monotonic()
            if cost := self.balancer.costs.get(WarmUp(job.model, step.layout)):
                cost.record(now, now - began)
            if now > job.deadline or job.answer.done():
                job.settle(Miss.LATE)
                return
            job.settle(made)
            self.rendered += 1
            timing = Timing(
                job.model, self.device, began - job.asked_at, compute, now - job.asked_at
            )
            asyncio.get_running_loop().call_soon(self._on_timing, timing)
        except OrderFailed as error:
            job.settle(Miss.FAILED)
            self._anchors.forget(job.stream)
            if began - self._failure_logged_at > LONGEST_PAUSE:
                self._failure_logged_at = began
                log.warning("%s failed to make a frame: %s", job.model, error)
        finally:
            job.settle(Miss.WORKER_DOWN)
