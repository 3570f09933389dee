"""The built-in learners, as commands and stored results spell them."""

PERCEPTRON, WINNOW, LEAST_SQUARES, NEIGHBOUR = "perceptron", "winnow", "least-squares", "1nn"
BUILT_IN = (PERCEPTRON, WINNOW, LEAST_SQUARES, NEIGHBOUR)
