(
  title: [Learned kernel],
  training: $O(m^3 + L m^2)$,
  predicting: $O(m (n + L) + n^2)$,
  symbols: ([$L$ classes],),
  body: values => [
    Two members each fit kernel ridge to the indicators of the classes, less the classes' shares.
    They differ in their kernels:
    $
      K_1(p, q) = exp(-sum_(k=1)^n abs(u_k (p_k) - u_k (q_k))), quad
      K_2(p, q) = exp(-norm(T (p - q))^2).
    $
    Each $u_k$ is a rising, piecewise linear function of one feature, and $T$ is a matrix. They and
    the two penalties are learned by gradient descent on ridge's exact leave-one-out squared error,
    in random batches of 256 training rows. Past 1,024 features there is only $K_2$, and $T$ is
    diagonal.

    The class with the largest probability wins. The probabilities are the softmax of a weighted
    sum of the members' scores plus a bias for each class, fitted by logistic regression on
    leave-one-out scores. Past 4,000 distinct rows, ridge is solved by conjugate gradients, in up to
    100 passes of $O(m^2 (n + L))$, and four folds take the place of leaving one out. Equal rows
    are merged, and a row that equals a training row takes in that row's labels as far as copies
    agree in training.

    #if true [
      This method is not trained on the study's folds. Its predictions for training rows are those
      held-out ones. The kernels were learned with those rows, so its validation figures are
      optimistic, most of all on a small table. Its test figures are not affected.
    ]
  ],
)
