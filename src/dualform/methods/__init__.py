"""The methods that are known by name, and the plan that runs them on a table."""
