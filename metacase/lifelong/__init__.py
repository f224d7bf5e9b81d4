"""Looking after a case base while cases arrive.

``memory`` holds the evidence, and ``trust`` weighs it. Each of the ``policies`` holds a kept set,
some of them improved by the ``search``. ``standings`` says which to serve, and ``monitor`` what has
shifted. ``steps`` turns one ``state`` into the next, and ``maintainer`` is what users call.
"""
