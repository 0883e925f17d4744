from pathlib import Path


def upgrade_project(root: Path) -> list[str]:
    raise NotImplementedError
