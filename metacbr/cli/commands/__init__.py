"""One module for each command.

Its docstring is the command's purpose. ``add_arguments`` declares its options, ``run`` returns the
JSON document, and ``lines`` turns that into text. Each imports the heavy libraries only to run.
"""

NAMES = (
    *("maintain", "update", "predict", "evaluate", "audit", "conflicts", "duplicates", "apply"),
    *("describe", "recommend", "learn", "compare", "editors"),
)
