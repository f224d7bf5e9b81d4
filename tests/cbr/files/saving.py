"""What the tests of files share."""


def saved(folder, name, content):
    """Write text or bytes to a file, and return its path."""
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name
