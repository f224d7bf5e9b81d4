"""Our own editor, which optimises the kept set directly."""
