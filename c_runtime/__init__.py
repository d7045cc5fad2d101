"""Written C, shipped as data."""

from importlib import resources


def runtime(*folders: str) -> dict[str, str]:
    """The text of every C file in these folders, by its name, which no two of them may share."""
    texts: dict[str, str] = {}
    for folder in folders:
        for file in (resources.files(__name__) / folder).iterdir():
            if file.name.endswith((".c", ".h")):
                if file.name in texts:
                    raise ValueError(f"{folder}/{file.name} would replace another of that name")
                texts[file.name] = file.read_text(encoding="utf-8")
    return texts
