"""The check that every stored format of ours starts with."""


def check_version(found: object, known: int) -> None:
    """Refuse a file from a later release, or one whose version is not a version."""
    if type(found) is not int or found < 1:
        raise ValueError(f"its format has the version {found!r:.40}, which no release has written. Copy it again.")
    if found > known:
        raise ValueError(f"its format has version {found}, and this release reads up to {known}. Upgrade skstp.")
