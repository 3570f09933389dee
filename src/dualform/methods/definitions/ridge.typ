(
  title: [Kernel ridge],
  training: $O(m^3 + M m^2)$,
  predicting: $O(m (n + M))$,
  symbols: ([$M$ machines],),
  if-fixed: (alpha: [The penalty $lambda$ trades a smooth score against a close fit.]),
  body: values => [
    A machine scores $f(x) = sum_i a_i K(x_i, x) + b$, and minimises
    $ sum_i (y_i - f(x_i))^2 + lambda sum_(i, j) a_i a_j K(x_i, x_j). $
    The bias is not penalised. With $G$ the matrix of all $K(x_i, x_j)$, the solution satisfies
    $(G + lambda I) a + b bold(1) = y$ and $sum_i a_i = 0$. It is found directly, so there is no
    stopping rule.
    #if false in values.fit_intercept [Where $b$ is fixed at 0, the second equation is dropped.]
  ],
)
