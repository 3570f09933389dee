"""What does not change an image's class, as parts that work with any learner."""
