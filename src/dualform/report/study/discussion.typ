#import "/document/template.typ": *
#import "definitions.typ": definitions

#let metric = data.metric

= Discussion <discussion>

#if data.untuned != none [
  #let part = data.untuned
  == Parameters that were not cross-validated

  #refer("fixed") lists the parameters that were fixed before the study.
  #if data.protocol.chooses [
    Any of them could be cross-validated by adding it to the grid, which multiplies the number of
    candidates by its number of values.
  ]

  #results("fixed", floats: true)[What was chosen by cross-validation, and what was fixed.]

  #for it in definitions {
    for (name, remark) in it.if-fixed { if it.key + "." + name in part.fixed [#remark ] }
  }
  #if part.offset [
    With $c_0 = 0$, the polynomial kernel has only the monomials of degree exactly $d$, and $gamma$
    merely scales it.
  ]

  #if part.epochs != () [
    #refer("epochs") and #refer("epoch-limits") test the limit on epochs with training rows alone: the
    folds of run 0, at the parameters which that run chose. The study's limit was set beforehand.
    #rich(part.epochs)

    #results("epoch-limits", floats: true)[
      Validation error (%) in the sweep of epochs. The standard error is the binomial one, a rough
      measure of chance. A run is _settled_ if its final model ended on an epoch without updates, so
      that more epochs would not change it.
    ]

    #plot("epochs")[
      Validation error against the limit on epochs, in run 0.
      #if part.limit_drawn [The dotted line is the limit that the study used.]
    ]
  ]
]

#if data.schemes != none [
  #let part = data.schemes
  == One-vs-rest against one-vs-one

  #part.names.at(0) trains #data.classes machines, each on all rows. #part.names.at(1) trains
  #part.pairs, each on two classes, so a row takes part in #(data.classes - 1) of them.
  #part.differences Two classes are never harder to separate than one of them from all the rest,
  which can favour one-vs-one when the kernel is inflexible. On the other hand, its machines learn
  from fewer rows, and also vote on classes that they never saw. One-vs-rest has to compare the
  scores of machines that were trained apart.

  #cite(<rifkin>, form: "prose") argue that one-vs-rest is as accurate as any other scheme if its
  machines are well tuned and regularised.
  #rich(part.text)
  #if has("schemes-curve") [#refer("schemes-curve") draws both schemes.]

  #if has("schemes-curve") {
    plot("schemes-curve")[Test #metric.title of the two schemes along their grid.]
  }
]

#if data.kernels != none or data.widths != none [
  == #if data.kernels != none [The Gaussian against the polynomial kernel] else [The Gaussian widths]

  #if data.kernels != none [
    #let part = data.kernels
    #part.names.at(0) has the Gaussian kernel and #part.names.at(1) the polynomial.
    #part.differences The Gaussian kernel is local: it depends on distance alone, and lies between
    0 and 1. The polynomial kernel depends on the dot product, so a row of large norm can sway
    scores far from itself.

    #rich(part.text)
  ]

  #if data.widths != none [
    #let part = data.widths
    If $gamma$ is too small, all rows look alike, and if it is too large, each row resembles only
    itself. So the grid was set from distances, without labels. Among up to 1,000 random training
    rows of run 0, the median squared distance between two different prepared rows is
    #part.median#if part.median == "1" [ (which also stands in if no rows differ)]. The
    grid is centred on #part.centre, the power of two whose product with that median lies in
    $[1, 2)$, and runs from #part.grid.at(0) to #part.grid.at(1).
    #if data.resampled [
      All runs share it, so the features of other runs' test rows, though not their labels, had this
      small part in it.
    ]

    A pilot sweep checks this range, from #part.swept.at(0) to #part.swept.at(1), on the folds of
    run 0 (#refer("pilot")). It used no test row of that run, and did not change the grid.
    #rich(part.text)

    #plot("pilot")[
      The pilot sweep: validation #metric.title against $gamma$, in run 0. The shaded band is the grid.
      #if part.minimised [Each point is the #metric.best #metric.title over the method's other parameters.]
    ]
  ]
]

== #if data.methods.len() > 1 [Error, complexity and time compared] else [Complexity and time]

#let part = data.costs
#let costed = definitions.filter(it => "training" in it)
#rich(part.errors)

#if costed != () [
  #refer("complexity") counts operations. Training is counted with the kernel values given. Their
  matrix takes $O(m^2 n)$ operations and, if it is held whole, $O(m^2)$ memory.
  #if part.foreign != () [The complexity of #listed(part.foreign) is not known to this report.]

  #let symbols = ([$m$ training rows], [$n$ features], ..costed.map(it => it.symbols).flatten().dedup())
  #tabulate(
    ([Algorithm], [Training], [Predicting one row]),
    costed.map(it => (it.title, it.training, it.predicting)),
    name: "complexity",
  )[Time complexity, for #listed(symbols).]
]

#refer("costs") has the measured times. #rich(part.times)
These are wall-clock times from the study itself, where fits may run side by side, so they are a
guide and not a benchmark.
#if part.together != () [
  Some candidates train together and get equal shares of their time, which can be less than one of
  them takes alone: #part.together.join("; ").
]
#if not part.one_machine [The methods ran with different machines or threads, so their times are not comparable.]

#results("costs")[
  The test #metric.title and measured time. Times are medians over all runs and folds, and include predicting.
  _Fit_ is one fit at the chosen parameters, with any candidates that the same fit serves. _Grid_
  is one fit of every candidate. _Kernel_ is the grid's share of the work done once for many fits,
  chiefly kernel matrices, and comes on top. _Rows kept_ is the mean number of training rows that
  a final model needs, which for a machine are those with a coefficient other than 0.
]

#if data.representation != none [
  #let part = data.representation
  == The perceptron's sum

  *Representation.* The weight vector $w = sum_i alpha_i phi(x_i)$ lives in the kernel's feature
  space and need not be formed. Training keeps a table of whole numbers with a line for each
  training row: how often each machine has been updated on it. That count, with the row's sign, is
  $alpha_i$. The finished model keeps only the rows that caused an update, and their coefficients
  as a sparse matrix.

  *Evaluation.* Summing $sum_i alpha_i K(x_i, x_t)$ afresh would cost $O(m)$ for each machine on
  every visit. Training keeps each row's running score in each machine, so a visit only reads
  scores. To predict new rows, their kernel values with the kept rows are multiplied by the matrix
  of coefficients, so that all machines share each kernel value.

  *Extension.* A mistake on row $t$ adds the term $y_t K(x_t, dot)$ to the sum. The row's count
  rises by one, so a second mistake on it makes the sum no longer. Every running score is then
  brought up to date from one row of the kernel matrix:
  $ f(x_j) <- f(x_j) + y_t K(x_t, x_j) quad "for all" j. $
  #if part.pairwise [In one-vs-one, this touches only the rows of the machine's two classes.]
  So only an update costs $O(m)$. If the kernel matrix does not fit in memory, the rows are trained
  in blocks, and a block takes in the others' updates when its turn comes.
  #if part.polynomial [
    A kernel of degree 1 needs no matrix: there $w$ is held explicitly, and an update adds
    $y_t x_t$ to it.
  ]
  #if part.averaged [
    Averaging adds one more table, the sum of the steps at which each update was made, from which
    the mean $alpha$ follows at the end.
  ]

  #refer("sums") shows how long the sums become. #part.text

  #results("sums")[The size of the final perceptrons, at the chosen parameters.]
]
