"""A number with its noun. It imports nothing, so that the command line starts quickly."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
