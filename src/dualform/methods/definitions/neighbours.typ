(
  title: [Nearest neighbours],
  training: [none],
  predicting: $O(m n)$,
  asks-neighbours: true,
  body: values => [
    The model is the training set. The $k$ training rows nearest to $x$ vote for their own
    classes, in the distance $delta$ with
    $ delta(p, q)^2 = K(p, p) + K(q, q) - 2 K(p, q), $
    which for the linear kernel is Euclidean.
    #if "uniform" in values.weights [With uniform weights, each has one vote.]
    #if "distance" in values.weights [
      With distance weights, a vote weighs $1 \/ delta$, and rows at distance 0 take the whole
      vote.
    ]
    Training rows $i = 0, 1, …$ at the same distance rank by the fractional part of
    $i (sqrt(5) - 1) \/ 2$, which draws evenly from data sorted by class. Of two classes with the
    same vote, the one with the nearer neighbour wins. In the training error, a row is its own
    neighbour.
  ],
)
