#!/usr/bin/env python3
"""Runs random kernels under both checks. As they are, they must get no report. With a barrier taken
out, those that need it must get one."""

import argparse
import os
import random
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

sys.dont_write_bytecode = True  # into the source tree
from kernels import write_file  # noqa: E402
from run import TIME_LIMIT, build_image, build_reference  # noqa: E402
from statements import BARRIER, STATEMENTS, leader_ticket  # noqa: E402

PER_FILE = 100
LEAST_SHARE = 0.95  # of the kernels that need their barrier

# That statement has all items read a word while one writes it. The others drop what they read, so
# the result is defined, but it is a race.
STATEMENTS[:] = [row for row in STATEMENTS if row[0] is not leader_ticket]


def run(given: argparse.Namespace, text: str) -> subprocess.CompletedProcess[str]:
    """Kernels get ordinary memory, and some wait at different barriers, as only the host allows."""
    source, reference, image = (given.folder / name for name in ["kernels.c", "ref.so", "k.bin"])
    source.write_text(text)
    build_reference(given.cc, source, reference)
    build_image(given.bin, f"host --check --lanes={given.lanes}", source, image)
    environment = {**os.environ, "OFFRAMP_CHECK": "1", "OFFRAMP_CHECK_IGNORE": "portability"}
    return subprocess.run([given.bin / "offramp-random-check", reference, image], env=environment,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          timeout=TIME_LIMIT)


def in_files(seeds: list[int]) -> Iterator[list[int]]:
    return (seeds[start:start + PER_FILE] for start in range(0, len(seeds), PER_FILE))


def get_no_report(given: argparse.Namespace, seeds: list[int]) -> bool:
    failed = 0
    for part in in_files(seeds):
        result = run(given, write_file(part, True))
        if result.returncode or "offramp: " in result.stdout:
            print(f"FAILED: seeds {part[0]} to {part[-1]}\n{result.stdout}", flush=True)
            failed += len(part)
    print(f"{len(seeds) - failed} of {len(seeds)} kernels are in files that agree, with no report")
    return not failed


def without_a_barrier(text: str) -> str:
    """Takes one barrier out of each kernel, or of the functions that it calls."""
    kernels = re.split(r"(?m)^(?=// Seed )", text)
    for index, kernel in enumerate(kernels[1:], 1):
        parts = kernel.split(BARRIER)
        cut = random.Random(kernel).randrange(1, len(parts))
        kernels[index] = BARRIER.join(parts[:cut]) + "/* taken out */" + BARRIER.join(parts[cut:])
    return "".join(kernels)


def are_reported(given: argparse.Namespace, seeds: list[int]) -> bool:
    """A kernel needs its barrier if the reference's result then depends on the items' order."""
    changed = [seed for seed in seeds if BARRIER in write_file([seed], True)]
    needy: set[str] = set()
    reported: set[str] = set()
    parts = list(in_files(changed))
    for part in parts:
        output = run(given, without_a_barrier(write_file(part, True))).stdout
        # A race can part lanes that the reference needs together. That kernel is left out.
        if stuck := re.search(r"seed (\d+), the reference .*: ended by a signal", output):
            output = output[:stuck.start()]
            changed.remove(int(stuck[1]))
            parts += in_files([seed for seed in part if seed > int(stuck[1])])
        elif "kernels agree" not in output:
            print(f"FAILED: seeds {part[0]} to {part[-1]} did not all run\n{output[-2000:]}")
            return False
        needy.update(re.findall(r"(?m)^seed (\d+), the reference forwards and backwards", output))
        reported.update(re.findall(r"offramp: (?:race|uninitialized): .*?'kernel_(\d+)'", output))
    print(f"Of {len(changed)} kernels that lost a barrier, {len(needy)} need it, and "
          f"{len(needy & reported)} of those are reported; so are {len(reported - needy)} others")
    if needy - reported:
        print("Not reported:", *sorted(needy - reported, key=int))
    return len(needy & reported) >= max(LEAST_SHARE * len(needy), 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, help="the number of seeds")
    parser.add_argument("--without-a-barrier", action="store_true")
    parser.add_argument("--lanes", type=int, choices=[32, 64], default=32)
    parser.add_argument("--bin", type=Path, default=Path("build/bin"), help="Offramp's programs")
    parser.add_argument("--cc", default="cc", help="the C compiler of the reference")
    parser.add_argument("--folder", type=Path, default=Path("build/random-checked"),
                        help="for the files, of which the last stay")
    given = parser.parse_args()
    given.bin, given.folder = given.bin.resolve(), given.folder.resolve()
    given.folder.mkdir(parents=True, exist_ok=True)
    test = are_reported if given.without_a_barrier else get_no_report
    return 0 if test(given, list(range(given.first, given.first + given.count))) else 1


if __name__ == "__main__":
    sys.exit(main())
