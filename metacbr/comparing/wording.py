"""What a comparison's figures and its text call things."""

from cbr.solutions import kind_of

_LONGEST_LABEL = 60


def name_of_score(score: str, task: str) -> str:
    """Return a score in words."""
    accuracy = kind_of(task).score_name
    return {
        "harmonic": f"the harmonic mean of deletion and {accuracy}",
        "accuracy": accuracy,
        "balanced_accuracy": "balanced accuracy",
        "deleted": "deletion",
    }[score]


def label_of(editor: object) -> str:
    """Return an editor's name, cut in the middle if it is long, and never read as mathematics."""
    text, half = " ".join(str(editor).split()), _LONGEST_LABEL // 2
    text = text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[-half:]}"
    return text.replace("$", r"\$")
