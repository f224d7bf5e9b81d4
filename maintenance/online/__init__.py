"""Looking after a case base while cases arrive.

``memory`` holds the evidence, and ``trust`` weighs it. Each of the ``policies`` holds a kept set,
and ``prequential`` says which to serve. ``shares`` keeps each class answered, ``scaling`` keeps the
metric fitting, and ``monitor`` says what has changed. ``steps`` turns one ``state`` into the next.
"""
