#!/usr/bin/env python3
"""Builds random kernels with offramp-cc, and compares what they do with a plain C compiler's."""

import argparse
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

sys.dont_write_bytecode = True  # into the source tree
from kernels import write_file  # noqa: E402

HERE = Path(__file__).resolve().parent
ROUNDS = 5  # of data for each kernel
TIME_LIMIT = 1800  # seconds for one command, so that a kernel which never ends is a failure


@dataclass(frozen=True)
class Options:
    bin: Path
    cc: str
    folder: Path
    builds: list[str]
    simulate: bool
    build_only: bool
    kept_source: str | None

    @property
    def host_only(self) -> bool:
        return not any(re.search("sm_|gfx", build) for build in self.builds)


class Failure(Exception):
    """A command that went wrong, with its output."""


def execute(*words: str | Path) -> None:
    command = [str(word) for word in words]
    try:
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                text=True, errors="replace", timeout=TIME_LIMIT)
    except subprocess.TimeoutExpired as error:
        raise Failure(str(error)) from error
    if result.returncode:
        raise Failure(f"{shlex.join(command)}\n{result.stdout}exit status {result.returncode}")


def build_reference(cc: str, source: Path, reference: Path) -> None:
    execute(cc, "-DREFERENCE", "-O0", "-ffp-contract=off", "-fwrapv", "-w", "-shared", "-fPIC",
            "-s", "-I", HERE, "-I", HERE.parent / "compiler" / "reference", source, "-o", reference,
            "-lm")


def build_image(programs: Path, build: str, source: Path, image: Path) -> None:
    arch, *flags = shlex.split(build)
    execute(programs / "offramp-cc", f"--arch={arch}", *flags, "-w", "-I", HERE, source,
            "-o", image)


def check(options: Options, seeds: range) -> str | None:
    """Returns what went wrong. The seeds' folder then stays, with their source."""
    folder = options.folder / f"{seeds[0]}-{seeds[-1]}"
    folder.mkdir(parents=True, exist_ok=True)
    source, reference = folder / "kernels.c", folder / "reference.so"
    source.write_text(options.kept_source or write_file(seeds, options.host_only))
    images = [folder / (re.sub(r"[^\w.]+", "-", build) + ".bin") for build in options.builds]
    try:
        build_reference(options.cc, source, reference)
        for build, image in zip(options.builds, images):
            build_image(options.bin, build, source, image)
        if options.build_only:
            return None
        simulator = [options.bin / "amdgpu-sim", "--gpus=1"] if options.simulate else []
        execute(*map(str, simulator), options.bin / "offramp-random-check",
                f"--rounds={1 if options.simulate else ROUNDS}", reference, *images)
    except Failure as failure:
        return f"{failure}\nThe source is in {source}"
    shutil.rmtree(folder)
    return None


def check_and_narrow(options: Options, seeds: range) -> bool:
    """After a failure, tries smaller files, to leave a source that has only the kernel at fault."""
    failure = check(options, seeds)
    if not failure:
        return True
    print(f"FAILED: seeds {seeds[0]} to {seeds[-1]}\n{failure}\n", flush=True)
    if options.kept_source:
        return False
    named = sorted({int(seed) for seed in re.findall(r"^seed (\d+)", failure, re.MULTILINE)})
    if len(seeds) > 1 and named:
        check_and_narrow(options, range(named[0], named[0] + 1))
    elif len(seeds) > 1 and check_and_narrow(options, seeds[:len(seeds) // 2]):
        check_and_narrow(options, seeds[len(seeds) // 2:])
    return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, help="the number of kernels")
    parser.add_argument("builds", nargs="+", metavar="BUILD",
                        help="an architecture and any options, such as 'x86-64-v3 -O1'")
    parser.add_argument("--bin", type=Path, default=Path("build/bin"), help="Offramp's programs")
    parser.add_argument("--cc", default="cc", help="the C compiler of the reference")
    parser.add_argument("--folder", type=Path, default=Path("build/random"), help="for the files")
    parser.add_argument("--per-file", type=int, default=50, help="kernels in each file")
    parser.add_argument("--simulate", action="store_true", help="run under amdgpu-sim")
    parser.add_argument("--build-only", action="store_true",
                        help="keep the files, for offramp-random-check on another machine")
    parser.add_argument("--source", type=Path,
                        help="run this kept source of the seeds, which may have been edited")
    given = parser.parse_args()
    if given.first < 0 or min(given.count, given.per_file) < 1 or given.first + given.count > 2**32:
        parser.error("seeds have 32 bits and no sign, and a count is at least 1")
    options = Options(given.bin.resolve(), given.cc, given.folder.resolve(), given.builds,
                      given.simulate, given.build_only,
                      given.source.read_text() if given.source else None)
    seeds = range(given.first, given.first + given.count)
    passed = [check_and_narrow(options, seeds[start:start + given.per_file])
              for start in range(0, len(seeds), given.per_file)]
    print(f"Seeds {seeds[0]} to {seeds[-1]}: {sum(passed)} of {len(passed)} files "
          f"{'were built' if options.build_only else 'agree'} for {', '.join(options.builds)}")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
