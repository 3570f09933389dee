(
  title: [Support vector machine],
  training: $O(I m)$,
  predicting: $O(S (n + M))$,
  symbols: ([$M$ machines], [$S$ rows kept], [$I$ solver steps in all machines]),
  if-fixed: (C: [
    The cost $C$ trades a wide margin against violations of it. Its best value can depend on the
    kernel's parameters, so a search would cover both together.
  ]),
  body: values => [
    #let weighted = values.class_weight != (none,)
    #let bound = if weighted { $C_i$ } else { $C$ }
    A machine scores $f(x) = sum_i alpha_i y_i K(x_i, x) + b$, where $alpha$ maximises
    $ sum_i alpha_i - 1 / 2 sum_(i, j) alpha_i alpha_j y_i y_j K(x_i, x_j) $
    subject to $0 <= alpha_i <= #bound$ and $sum_i alpha_i y_i = 0$. This is the dual of the
    soft-margin problem with the hinge loss.
    #if weighted [
      $C_i$ is $C$ times the weight of the class of row $i$, which is 1 unless given. "Balanced"
      weighs a class of $m_c$ rows by $m \/ (L m_c)$.
    ]
    It is solved by sequential minimal optimisation, which moves two coefficients at a time and
    picks them by the second-order rule of #cite(<fan>, form: "prose"). Let
    $r_i = y_i - sum_j alpha_j y_j K(x_j, x_i)$. The solver stops when the largest $r_i$ whose
    $alpha_i y_i$ can rise exceeds the smallest whose $alpha_i y_i$ can fall by less than
    $epsilon$, or at its step limit, by default the larger of $10^7$ and 100 for each row. The
    bias $b$ is the mean of $r_i$ over the rows with $0 < alpha_i < #bound$ or, if there are none,
    the midpoint of those two extremes.
  ],
)
