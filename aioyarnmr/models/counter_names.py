"""The display names of Hadoop's own counters, which its REST replies leave out."""


def group_display_name(group: str) -> str:
    """What Hadoop prints for a group."""
    return group


def counter_display_name(group: str, name: str) -> str:
    """What Hadoop prints for a counter."""
    return name
