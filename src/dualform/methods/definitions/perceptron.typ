(
  title: [Kernel perceptron],
  training: $O(E L m + U m)$,
  predicting: $O(S (n + M))$,
  symbols: ([$M$ machines], [$S$ rows kept], [$L$ classes], [$E$ epochs], [$U$ updates in all machines]),
  if-fixed: (max_iter: [
    The perceptron has no penalty, so the limit $E$ acts as one: too few epochs leave mistakes
    uncorrected, and many can fit noise. The order of the rows also shapes its model, and is not
    tuned either.
  ]),
  body: values => [
    A machine has one coefficient for each training row, and no bias:
    $ f(x) = sum_(i=1)^m alpha_i K(x_i, x). $
    All $alpha_i$ start at 0.
    #if true in values.shuffle [
      The rows are shuffled once, by NumPy's `RandomState(seed).permutation(m)`, and every epoch
      visits them in that order.
      #if false in values.shuffle [Without the shuffle, it is the order of the data.]
    ] else [Every epoch visits the rows in the order of the data.]
    On a visit to row $t$, each machine that trains on it applies the rule
    $ "if" quad y_t f(x_t) <= 0 quad "then" quad alpha_t <- alpha_t + y_t. $
    So a score of exactly 0 counts as a mistake, and a machine is updated for its own mistakes
    even if the predicted class was right. Training stops after an epoch in which no machine is
    updated, or after $E$ epochs. The model is the last $alpha$.
    #if true in values.average [
      The _averaged_ perceptron trains in the same way, but predicts with the mean of the
      $alpha$ that stood after each visit.
    ]
  ],
)
