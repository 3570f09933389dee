#import "/document/template.typ": *
#import "definitions.typ": definitions, kernels

#let used = data.algorithms

= Algorithms

#if used.learners != () [
  A fit has $m$ training rows $x_1, ..., x_m$ with $n$ features, from $L = #data.classes$ classes.
  Classes are in the sorted order of their labels, and a tie that no rule below settles goes to the
  first.
]

#if used.kernels != () [
  == Kernels

  #list(..used.kernels.map(name => kernels.at(name)))

  #if "scale" in used.gamma_rules [
    Where $gamma$ is "scale", it is $1 \/ (n v)$, with $v$ the variance of all cells of the training
    table.
  ]
  #if "auto" in used.gamma_rules [Where $gamma$ is "auto", it is $1 \/ n$.]
]

#if used.schemes != () [
  == From scores to classes

  A _machine_ learns a score $f(x)$ from rows with signs $y_i = plus.minus 1$.
  #if data.classes == 2 [
    Two classes need one machine, so one-vs-rest and one-vs-one are the same. The second class has
    the sign +1, and is predicted if $f(x) > 0$.
  ] else [
    #if "ovr" in used.schemes [
      - _One-vs-rest_ has a machine for each class, trained on all rows, with +1 for that class and
        −1 for the others. The largest score wins.
    ]
    #if "ovo" in used.schemes [
      - _One-vs-one_ has a machine for each pair of classes $a < b$, trained on their rows alone,
        with +1 for $a$. It votes for $a$ if $f(x) >= 0$, and otherwise for $b$. Most votes win. A
        tie goes to the larger sum of scores, where a machine adds $f(x)$ to $a$ and $-f(x)$ to $b$.
    ]
  ]
]

#for definition in definitions [
  == #definition.title

  #(definition.body)(definition.values)
]

== The #if used.methods.len() > 1 [methods and their grids] else [method]

#refer("methods") puts #if used.methods.len() > 1 [each] else [the] method in these terms.
#if used.foreign [An estimator from elsewhere is defined by its own documentation.]

#let columns = if data.protocol.chooses { 4 } else { 2 }
#tabulate(
  ([Method], [Algorithm], [Grid], [A tie goes to]).slice(0, columns),
  used.methods.map(cells => cells.slice(0, columns).map(cell => [#cell])),
  name: "methods",
)[
  What was trained#if data.protocol.chooses [, and the candidates that cross-validation chose among].
  #if data.untuned != none [#refer("fixed") has the other parameters.]
]
