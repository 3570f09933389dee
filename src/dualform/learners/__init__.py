"""scikit-learn estimators, each beside its compiled loop. Internal."""
