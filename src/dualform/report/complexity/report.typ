#import "/document/template.typ": *

#show: report.with(
  title: [How many examples does a learner need?],
  subtitle: data.subtitle,
  lead: callout[
    The _sample complexity_ $m$ is the least number of examples at which a learner's expected
    error is at most #data.target.

    #list(..data.findings.map(rich))
  ],
)

= The problem

#if data.k == 1 [
  Patterns are uniform on ${-1, 1}^n$, and the label is the first coordinate: just a little bit
  of each pattern matters.
] else if data.k != none [
  Patterns are uniform on ${-1, 1}^n$, and the label is the majority of the first #data.k
  coordinates.
] else if data.cube [
  Patterns are uniform on ${-1, 1}^n$. Their labels come from a rule of your own, "#data.problem".
] else [
  Patterns in $n$ dimensions and their labels come from a sampler of your own, "#data.problem".
]
A learner sees $m$ independent examples. Its generalisation error is its error
#if data.cube [over all $2^n$ patterns] else [on new examples], and its expected error is the mean
of that over all samples.

#let rules = (
  "perceptron": (
    [One pass, no bias. $w$ starts at 0 and gains $y x$ whenever $y (w dot x) <= 0$.],
    [A score of zero causes an update in training, and is half an error in testing.],
  ),
  "winnow": (
    [Patterns and labels are in ${0, 1}$. Weights start at 1. It predicts 1 when $w dot x >= n$.
      A mistake doubles the active weights if the label is 1, and halves them if it is 0.],
    [A sum of exactly $n$ predicts 1.],
  ),
  "least-squares": (
    [$w = X^+ y$, the shortest least-squares solution. It predicts the sign of $w dot x$.],
    [A score of zero is half an error. In simulation, so is one within $10^(-9)$ of zero.],
  ),
  "1nn": (
    [It predicts the label of the nearest example.],
    [Of equally near examples, the earliest wins.],
  ),
)
#list(..data.learners.map(learner => if learner.classifier == none {
  let (rule, ties) = rules.at(learner.name)
  [*#learner.title.* #rule _Ties:_ #ties]
} else [*#learner.title.* Your own classifier, #raw(learner.classifier).]))

= Results

#results("complexity-results")[
  Sample complexity#if data.abridged [ in selected dimensions; `complexity.csv` has all of them].
  A range is a simulation's 95% interval, and a number without one is exact.
  #if data.unfinished ["≥" marks a search that ended before the target was reached.]
]

#if has("complexity-all") {
  plot("complexity-all")[
    Sample complexity against dimension, with 95% intervals.
    #if data.two_scales [The right panel is a close-up of the foot of the left one, on a linear
      scale.]
  ]
}

#for learner in data.learners [
  == #learner.title

  #rich(learner.summary)

  #if has(learner.figure) {
    plot(learner.figure)[
      #learner.title: sample complexity against dimension. Bars are 95% intervals, and some are
      smaller than their markers.
    ]
  }
]

= Growth laws

#if has("complexity-growth") [
  Three forms are fitted to each learner: $a + b log_2 n$, $a + b n$ and $a b^n$. Each has two
  parameters and is fitted to relative errors. Its _misfit_ is the root mean square of
  $ln("fitted" \/ "measured")$, so 0.03 is about 3%. The least misfit wins, and the choice is called
  clear when the next is at least twice as large. Dimensions below #data.settled are left out if
  #data.fewest others remain, because rounding to whole examples hides their trend. A fit describes
  the range that it was made on and proves nothing beyond it.

  #results("complexity-growth")[
    The misfit of each form, and the law with the least. A dash marks a form whose fit gives
    $m <= 0$ in some dimension.
  ]
] else [
  A growth law needs finished points in at least #data.fewest dimensions, and an $m$ that changes
  among them, so none was fitted.
]

#if has("complexity-theory") [
  #results("complexity-theory")[
    The theory at a target of #data.target. @proofs proves the bounds and derives the heuristics.
  ]
]

== The learners compared

#rich(data.comparison)

#if data.k == 1 [
  The built-in learners differ in what they assume. Winnow multiplies its weights, so one useful
  coordinate outgrows $n - 1$ useless ones in about $log_2 n$ steps. No learner that treats the
  coordinates alike can grow more slowly, since each example only halves the number that could be the
  label. The perceptron and least squares both build $w$ from the examples. The span of $m$ random
  patterns holds a share $m \/ n$ of the right direction, so both pay for every useless coordinate.
  Least squares takes the vector in that span that is nearest the right one and pays less, while the
  perceptron learns only from its mistakes and sees each once. For 1-NN the label is one part in $n$
  of the distance.
  It is reliable only when an example agrees with the test pattern almost everywhere, and such
  examples are exponentially rare.
]

= Method

== The mean curve, not the mean crossing

The definition averages errors first and looks for the target afterwards. A common shortcut stops
each trial when its own error first reaches the target, and averages the stopping times. That
measures something else: a few slow trials can raise it, and lucky dips lower it. It can come out
much lower when each step is judged on a small test set, since it then stops at the first lucky test.

#if has("complexity-crossings") [
  #results("complexity-crossings")[
    The sample complexity and the shortcut, from the same #data.crossings.trials trials at
    $n = #data.crossings.n$. The shortcut is judged on all patterns, and on #data.crossings.tests new
    ones at each step. A dash marks a target that was not always reached.
  ]

  #plot("complexity-curves")[
    Mean learning curves from those trials, with 95% bands. The sample complexity is where a curve
    first meets the dashed target.
  ]
]

== Exact answers

For a built-in learner on the cube with $n <= #data.enumerated$, the lab computes the definition
itself, in fractions, over all $2^(n m)$ samples. Samples that leave a learner in the same state are counted together. Where the
states become too many, the point is left to the other methods. For 1-NN with a first-coordinate or
majority label, Theorem 2 gives the expected error in every dimension. It is solved for $m$ in
fractions, or with some 40 more digits than $m$ has.

#rich(data.agreement)

== Simulation

+ *One pass gives a whole curve.* A trial draws one sequence of examples and records the error
  after each. The perceptron and Winnow are tested again only after a mistake. Least squares updates
  an orthogonal factorisation, at a cost of $O(n dot "rank")$ an example, and handles dependent
  patterns. On the cube, 1-NN packs patterns into 64-bit words and keeps each test pattern's nearest
  example so far.
+ *Errors are exact where that is cheap.* On the cube with $n <= #data.exact_errors$, every pattern
  is tested. Otherwise each trial draws its own test patterns: 128 for a linear learner and 1,024
  for any other.
+ *Random numbers are shared.* Every learner and sample size meets the same examples. On the cube,
  a coordinate depends only on the seed, trial, example and position, so dimensions share them too.
+ *The interval comes from the curve.* Each mean error has a 95% Student interval over the trials.
  The interval on $m$ runs from the first size whose error could be at the target to the first size
  whose error surely is.
+ *Trials are added* by 40% a round, until both ends are within #data.precision of $m$ or within
  one example. Every point gets at least #data.pilot trials, and cheap ones up to 4,096.

#if data.learners.any(learner => learner.classifier != none) [
  A classifier of your own is cloned and fitted anew at about ten sizes, in a window that closes in
  on the crossing, and $m$ is interpolated between the two sizes around it. This can miss a brief
  earlier dip below the target. A sample with one class predicts that class. A sample of under 100
  examples that the classifier rejects counts as an error of one half.
]

== Trade-offs and biases

- *Sampled test patterns* add noise but no bias, because each trial has its own and the interval
  includes their noise. More trials with few test patterns cost less than the reverse.
- *Reading a crossing from a noisy curve* is slightly biased, and stopping as soon as the interval
  is tight favours runs that underestimate their spread. The 95% is therefore approximate. The floor
  on trials keeps both effects small.
- *Whole numbers* make $m$ unstable where the error at some size is very near the target. The
  interval then holds both candidates.
- *Shared random numbers* make curves smoother and differences more precise, but neighbouring
  points err in the same direction. A run of points on one side of a fit is weaker evidence than it
  looks, and the fits have no error bars for that reason.
- *Tie rules* matter in small dimensions, where scores of zero are common. Counting them as whole
  errors would raise $m$ there.
- *A learning curve can rise again.* The definition takes the first crossing of the mean curve,
  whatever follows it.

= Theorems and proofs <proofs>

#[
  #show quote: it => callout(it.body)
  #show quote: set block(above: 1.1em, below: 1.1em)
  #include "proofs.typ"
]

#let bounds = ("mistakes", "formula", "exponential", "bounds").map(name => "complexity-" + name)
#if bounds.any(has) [= The bounds against measurements]

#if has("complexity-mistakes") {
  plot("complexity-mistakes")[
    Theorem 1. Markers are the measured probability of a mistake on a uniformly chosen example, with
    95% intervals from #data.mistakes.trials trials. Lines are the bound
    #if data.k == 1 [$min(1, n \/ m)$] else [$min(1, k n \/ m)$]. The most mistakes in any trial were
    #data.mistakes.most.
  ]
}
#if has("complexity-formula") {
  plot("complexity-formula")[
    Theorem 2(a). Markers are the simulated error of 1-NN, with 95% intervals. Lines are the formula.
  ]
}
#if has("complexity-exponential") {
  plot("complexity-exponential")[
    Theorem 2(b) and (c). The sample complexity of 1-NN stays above its lower bound and grows with
    the same base, which is less than 2.
  ]
}
#if has("complexity-bounds") {
  plot("complexity-bounds")[
    The corollary and Propositions 3 and 4. The proved bounds enclose the shaded region.
  ]
}
