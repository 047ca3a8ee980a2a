"""`check`: the pinned dependencies have wheels for every supported platform. `pin`: write constraints.txt anew."""

import subprocess
import sys
import tempfile
from importlib.metadata import distributions
from pathlib import Path

ROOT = Path(__file__).parent.parent
CONSTRAINTS = ROOT / "constraints.txt"
OLDEST_PYTHON = "3.11.0"
MACS = ("x86_64-apple-darwin", "aarch64-apple-darwin")
PLATFORMS = (*MACS, "x86_64-pc-windows-msvc", "x86_64-manylinux_2_28", "aarch64-manylinux_2_28")


def resolve(*options: str, preferred: list[str]) -> list[str]:
    """The pins of all extras. A version in `preferred` is kept wherever it fits."""
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder, "pins.txt")
        pins.write_text("\n".join(preferred))
        command = [sys.executable, "-m", "uv", "pip", "compile", str(ROOT / "pyproject.toml"), "--all-extras"]
        quiet = ["--quiet", "--no-header", "--no-annotate", "--output-file", str(pins)]
        if subprocess.run([*command, *quiet, "--python-version", OLDEST_PYTHON, *options], check=False).returncode:
            sys.exit(f"The dependencies do not resolve with {' '.join(options)}.")
        return pins.read_text().splitlines()


def wheels_for(platform: str) -> tuple[str, ...]:
    return "--python-platform", platform, "--only-binary", ":all:"


def check() -> None:
    for platform in PLATFORMS:
        pins = resolve(*wheels_for(platform), "--constraints", str(CONSTRAINTS), preferred=[])
        print(f"{platform}, Python {OLDEST_PYTHON}: {len(pins)} packages")


def pin() -> None:
    """The installed versions, which the tests ran with. A Mac is left free where they have no wheel for it."""
    pins = resolve("--universal", preferred=[f"{package.name}=={package.version}" for package in distributions()])
    versions = {line.partition(" ;")[0] for line in pins}
    on_macs = {line for mac in MACS for line in resolve(*wheels_for(mac), preferred=pins)}
    free = {line.partition("==")[0] for line in on_macs - versions}

    def marked(line: str) -> str:
        version, _, marker = line.partition(" ; ")
        if version.partition("==")[0] not in free:
            return line
        return f"{version} ; sys_platform != 'darwin'" + (f" and ({marker})" if marker else "")

    CONSTRAINTS.write_text("".join(f"{marked(line)}\n" for line in pins))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["check"]:
            check()
        case ["pin"]:
            pin()
        case _:
            sys.exit(__doc__)
