"""A benchmark's settings, as bench_rules/private/plan.bzl writes them."""

from pathlib import Path

import msgspec

from iree_bench.devices.settings import Settings
from iree_bench.results.schema import Result, Status
from iree_bench.run.commands import Invocation


class Plan(msgspec.Struct, frozen=True):
    target: str
    model: str
    platform: str
    variant: str
    device: str
    run_config: str
    flags: dict[str, list[str]]  # By stage: import, mends, compile and run.
    driver: str | None = None  # None if it only compiles.
    runtime_version: str | None = None
    threads: int | None = None
    input_count: int | None = None
    dispatch_repeats: str | None = None
    labels: dict[str, str] = {}
    budgets: dict[str, float] = {}
    known_failure: str | None = None
    skip_reason: str | None = None
    hardware: Settings = Settings()
    peer: bool = False
    profile: bool = False

    @classmethod
    def read(cls, path: Path) -> "Plan":
        return msgspec.json.decode(path.read_bytes(), type=cls)

    def invocation(self, vmfb: Path, function: str) -> Invocation:
        assert self.driver
        settings = self.driver, self.threads, self.flags["run"], self.dispatch_repeats
        return Invocation(vmfb, function, (), *settings)

    def result(self, status: Status, reason: str | None = None) -> Result:
        """A result that holds all that is known before anything runs."""
        return Result(
            id="/".join([self.model, self.platform, self.variant, self.device, self.run_config]),
            model=self.model,
            platform=self.platform,
            status=status,
            reason=reason,
            target=self.target,
            variant=self.variant,
            device=self.device,
            run_config=self.run_config,
            driver=self.driver,
            threads=self.threads,
            labels=self.labels,
            flags=self.flags,
        )
