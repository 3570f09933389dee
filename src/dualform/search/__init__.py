"""scikit-learn's searches and cross-validation, on the executor that shares kernel values."""
