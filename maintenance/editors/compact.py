from maintenance.editor import Voting


class Compact(Voting):
    """Draft."""
