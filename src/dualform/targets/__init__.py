"""What is to be predicted, what a model says of it, and how good that is."""
