"""`make bench`: prints each benchmark's rows of a Markdown table."""

import argparse
from importlib import import_module
from pathlib import Path

from shiftlab.config.environment import load_environment
from shiftlab.config.schema import TrainerSettings
from shiftlab.runs.environment import environment
from shiftlab.training.trainer import find_devices

NAMES = "dann", "distillation", "loading", "validators", "overhead", "scale", "commands"


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench ARGS=...")
    parser.add_argument("names", nargs="*", default=NAMES, help=f"some of: {' '.join(NAMES)}")
    names = parser.parse_args().names
    if unknown := set(names) - set(NAMES):
        parser.error(f"no such benchmark: {', '.join(unknown)}")

    load_environment(Path(".env"))
    (device,) = find_devices(TrainerSettings(accelerator="auto"))
    print(environment(device, "auto")["hardware"], end="\n\n")
    print(
        "| Work | Against | shiftlab, ms | The other, ms | Speed-up | Range |\n" + "|---" * 6 + "|"
    )
    for name in names:
        import_module(f"benchmarks.{name}").run(device)


if __name__ == "__main__":
    main()
