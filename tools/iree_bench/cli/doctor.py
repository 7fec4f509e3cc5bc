"""Report the versions, the devices and the emulator, and whether the cache answers."""

import argparse

from iree_bench.bazel.client import Bazel
from iree_bench.diagnose import doctor


def add_arguments(_parser: argparse.ArgumentParser) -> None:
    pass


def main(_arguments: argparse.Namespace, bazel: Bazel) -> int:
    findings = doctor.examine(bazel)
    for finding in findings:
        print(f"{finding.subject:<14}{finding.text}")
        if finding.remedy:
            print(f"{'  PROBLEM':<14}{finding.remedy}")
    return int(any(finding.remedy for finding in findings))
