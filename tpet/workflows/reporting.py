from pathlib import Path


def write_report(run: str | Path, output: str | Path) -> Path:
    return Path(output)
