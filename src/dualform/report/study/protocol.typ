#import "/document/template.typ": *

#let p = data.protocol
#let metric = data.metric
#let pairs = data.comparison.pairs
#let swaps-units = p.units != "row" or metric.name == "log-loss"
#let first-run = not data.resampled and not swaps-units and data.runs > 1

= Protocol

== Splits and selection

#rich(p.why + p.how)
#if pairs > 0 [All methods see the same rows.]

+ Each candidate, which is one setting of a method's parameters, is trained
  #if p.folds == 2 [twice] else [#p.folds times], with
  one fold held out. Its _validation #metric.title;_ is
  #if metric.name == "error" [its share of mistakes] else [taken] over all held-out rows.
#if p.chooses [
  + The candidate with the #metric.best validation #metric.title is chosen. No test row is scored for this.
]
+ Each candidate is trained again on all training rows. This _final model_ gives its _training
  #metric.title;_ and its _test #metric.title;_.

#if p.chooses [
  A method's result is the test #metric.title of the candidate that each run chose. The figures of
  the other candidates are shown only to describe the grid: the #metric.best of them has been picked
  with the test rows, and so tends to be too good.
]
Validation models learn from fewer rows than final ones, which tends to make them worse.
#if p.foldless != () [
  The first step is skipped for #listed(p.foldless). There the validation figures come from rows that
  the final fit holds out for its own tuning, so they can be a little optimistic.
]
#if p.prepares [The preparation of features is fitted anew for each fit, on its own training rows.]
#if metric.name == "auc" [
  The _AUC_ is the chance that a random row of
  #if data.classes == 2 [#metric.positive scores higher than a random other row] else [
    a class has a higher score for it than a random other row, averaged over the classes tested,
  ] if a tie counts as half. It judges the order of the rows, and not the predicted classes.
] else if metric.name == "f1" [
  _F1_ is the harmonic mean of precision and recall,
  #if data.classes == 2 [for #metric.positive.] else [averaged over the classes that are tested or predicted.]
]
#if metric.name == "log-loss" [
  The _log loss_ is the mean of $-ln p$, where $p$ is the probability that a row's true class gets.
  Scores become probabilities by a map that is fitted on held-out training rows.
]
#if data.skewed or metric.name == "balanced-error" [
  The _balanced error_ is the mean, over the classes in a test set, of each class's error.
]

#if pairs > 0 [
  == Testing differences

  #if data.resampled [
    The runs share most of their rows, so their results are correlated, and an ordinary paired
    _t_-test would find differences too readily @dietterich. The corrected resampled _t_-test of
    #cite(<nadeau>, form: "prose") allows for the overlap. If two methods' test #metric.title;s differ by $D$ on average,
    with sample variance $s^2$ over $R = #data.runs$ runs, then
    $ t = D / sqrt((1 \/ R + rho) thin s^2), $
    where $rho = #p.ratio$ is the ratio of test rows to training rows. The two-sided _p_-value is
    from Student's distribution with $R - 1$ degrees of freedom, and so is the 95% interval for $D$. The correction is an
    approximation#if data.runs < 10 [, and with so few runs only a large difference can be clear].
    #if data.comparison.equal [Methods whose #metric.title;s are equal in every run get _p_~=~1.]
    #if data.comparison.constant != () [
      The difference is the same in every run for #data.comparison.constant.join("; "). There $s^2$
      would be 0, so the variance that drawing the test rows alone gives to one run's difference
      stands in for it.
    ]
  ] else [
    #if p.kind == "forward" and not data.fixed_test [The test rows are no random draw] else [There is one test set],
    so a test over resampled splits does not apply. The #metric.test is used on the test
    rows#if first-run [ of run 0].
    #if swaps-units [
      The difference between two methods is split, to first order, into a part for each #p.units.
      If the methods are equally good, each part is as likely to have the other sign. So _p_ is the
      share of 9,999 random choices of the signs, with the real one among them, that leave as large a
      difference. Past 200 parts, the normal distribution stands in for those. The 95% interval is
      Student's, from the spread of the parts.
    ] else [
      #if metric.name == "error" [
        It counts the rows that only one of two methods misses. If both are equally good, each such row
        is a fair coin's toss between them, and the two-sided _p_-value is binomial. It rarely finds a
        difference where there is none @dietterich.
      ] else if metric.name == "auc" [
        It estimates the variance of the difference from each row's share of the rivals that it
        outranks, and takes the two-sided _p_-value from the normal distribution @delong. That is rough if a
        class has few test rows.
      ] else [
        Each row swaps the two methods' predictions by a fair coin's toss, 9,999 times over, and _p_ is
        the share of tosses, with the real result among them, that leave as large a difference.
      ]
      The 95% interval is a normal approximation#if first-run [, with the width of run 0 around the mean lead].
    ]
    The test covers the chance in drawing test rows, for these
    trained models. It does not cover another training set or another seed, so it compares models
    and not algorithms. It also takes each #p.units to be independent of the others.
  ]

  #if pairs > 1 [
    All #pairs pairs of methods are tested, and Holm's method adjusts for that @p-adjust: the $i$th smallest
    _p_-value is multiplied by $#(pairs + 1) - i$, raised to any larger adjusted value before it, and
    capped at 1. The intervals are not adjusted.
  ] else [There is one pair, so _p_ needs no adjustment.]
  A difference is _clear_ if its #if pairs > 1 [adjusted] _p_ is below
  0.05#if first-run [ and run 0 favours the method with the better mean].
]
