"""The check that every stored format of ours starts with."""


def check_version(found: int, known: int) -> None:
    """Refuse a file from a later release."""
    if found > known:
        raise ValueError(f"its format has version {found}, and this release reads up to {known}. Upgrade skstp.")
