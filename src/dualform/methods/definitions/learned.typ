(
  title: [Learned kernel],
  training: [$O(m^3)$, then about linear],
  predicting: [$O(m (n + L) + n^2)$ at most],
  symbols: ([$L$ classes],),
  body: values => [
    Its core is kernel ridge on the indicators of the classes, in a metric that it learns. The kernel
    is built from terms of the form
    $ exp(-norm(u(p) - u(q))_1) quad "and" quad exp(-norm(u(p) - u(q))^2). $
    Each term has its own map $u$, which weighs the features, and may bend each by a rising,
    piecewise linear function or mix them by a matrix. The maps and the penalty are learned by
    gradient descent on ridge's exact leave-one-out squared error, in small batches of training rows.

    #if values.format < 3 [
      This study ran an earlier form of the method, with one ridge for each of two terms.
    ] else [
      Two more members stand beside it: small boosted trees, which find sharp thresholds, and a
      linear model, which can follow a trend. A table of more than a few thousand rows is solved in
      overlapping cells of nearby rows, so that the time grows about in step with the rows.
    ]
    The class with the largest probability wins. The probabilities are the softmax of a weighted
    sum of the members' scores plus a bias for each class, fitted on held-out scores. Among
    independent rows, equal ones are merged, and a row that equals a training row takes in that row's
    labels as far as copies agree in training.
  ],
)
