"""Write the two files that the examples use, from real data sets that scikit-learn ships."""

from sklearn.datasets import load_breast_cancer, load_diabetes

# Breast Cancer Wisconsin (Diagnostic): Wolberg, Street and Mangasarian, from the UCI repository.
tumours = load_breast_cancer(as_frame=True)
cases = tumours.data.assign(diagnosis=tumours.target_names[tumours.target])
cases.rename(index="case{}".format).to_csv("cases.csv", index_label="id")

# Diabetes progression: Efron, Hastie, Johnstone and Tibshirani (2004).
load_diabetes(as_frame=True, scaled=False).frame.to_csv("progression.csv", index=False)
