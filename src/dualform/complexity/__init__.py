"""The sample-complexity lab."""
