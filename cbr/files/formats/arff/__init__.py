"""Weka's ARFF, and KEEL's ``.dat``, which is ARFF with ranges, ``@inputs`` and ``@outputs``."""
