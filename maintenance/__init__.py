"""How to edit a case base: editors, their composition, guards, scoring and plug-ins.

Internal. The public names are those of ``metacbr``.
"""
