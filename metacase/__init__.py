"""Which edit to make: meta-cases, selectors, trials, planning and cost.

Internal. The public names are those of ``metacbr``.
"""
