"""What a case base is: cases, files, distances, neighbours, competence and the k-NN classifier.

Internal. The public names are those of ``metacbr``.
"""
