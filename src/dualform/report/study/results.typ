#import "/document/template.typ": *

#let (metric, comparison, grids) = (data.metric, data.comparison, data.grids)

= Results <results>

#if comparison.pairs > 0 [
  == How far apart the methods are

  #refer("errors") draws the results of #refer("ranking") and each method's distance from the best.
  #rich(comparison.text)
  #refer("tests") tests
  #if comparison.pairs == 1 [the difference.] else [
    every pair of methods, and finds #if comparison.clear == 0 [none] else if comparison.clear == comparison.pairs [all] else [#comparison.clear] of the
    #comparison.pairs differences clear.
  ]
  #if data.resampled [
    An easy test set flatters all methods at once, so a difference can be steady even where two
    methods' own bars overlap.
  ]

  #plot("errors")[
    Left, the test #metric.title of each method#if comparison.dotted [, with a small dot for each run].
    Right, the best method's lead over it, with its 95% interval. A filled marker is a clear lead.
  ]

  #results("tests", grouped: true)[
    The #metric.test for each pair. The lead is in test
    #metric.title#if metric.unit != "" [, in percentage points], with its 95% interval.
    #if comparison.counted [
      The counts are test rows#if data.runs > 1 [ of run 0].
    ]
    #if comparison.clear > 0 [Clear differences are bold.]
  ]
]

#if data.protocol.chooses [
  == The choice of parameters

  #refer("choices") gives what cross-validation chose, and the result of that choice.
  #if data.choices.widths [
    The grid of $gamma$ is geometric, so the mean of its logarithm stands beside the mean of $gamma$
    itself.
  ]
  #rich(data.choices.ends)

  #results("choices")[The chosen parameters, and the final models that were trained with them.]

  #let drawn = (("curves", grids.lone), ("crossed-curves", grids.crossed))
  #let drawn = drawn.filter(((_, parts)) => parts != ()).map(((name, _)) => refer(name))
  The candidates are listed in #refer("grids") and drawn in #listed(drawn). #rich(data.choices.text)
] else [
  == Training against test

  No parameter was chosen. #refer("grids") sets each test #metric.title beside those in training and
  in validation.
]

#results("grids", grouped: true)[
  The #metric.title of #if grids.abridged == () [every candidate.] else [
    the candidates. For #listed(grids.abridged), these are the #grids.listed that were chosen most
    often or else validate best, and the folder `tables` has all.
  ]
]

#if grids.lone != () {
  panel("curves", grids.lone, placement: bottom)[The #metric.title along each grid of one parameter.]
}
#if grids.crossed != () {
  panel("crossed-curves", grids.crossed, placement: bottom)[
    Test #metric.title along each grid of several parameters.
    #if grids.thinned [Of many curves, the eight that validate best are drawn.]
  ]
}

#if data.roc != none [
  == Ranking the rows

  A threshold on a method's score trades finding rows of #data.roc.positive against flagging others.
  #refer("roc") shows every such trade on the test rows.
  #if data.roc.missing != () [No scores were saved for #listed(data.roc.missing).]

  #plot("roc")[
    ROC curves, left, and precision against recall, right, at the chosen parameters.
    #if data.runs > 1 [Each curve is the mean height over the runs.] The dotted lines are chance.
  ]
]

#if data.reliability != none [
  == How far the probabilities hold

  Each run turned scores into probabilities by a map that it fitted on held-out training rows.
  #refer("reliability") checks them on the test rows. #rich(data.reliability.text)

  #plot("reliability", data.reliability.caption)
]

#if data.importances != () [
  == The columns that #listed(data.importances.map(it => it.name)) use#if data.importances.len() == 1 [s]

  #refer("importances") ranks the columns.
  #for method in data.importances [#rich(method.text) ]

  #panel("importances", data.importances.map(it => ("importances-" + it.slug, it.name)))[
    Each column's share in the variation of the scores. A text column counts once, with all its
    categories. Columns that carry the same information share their importance, and importance is
    not cause.
  ]
]
