// The text here is true of every comparison. Whatever depends on the results comes from `data`.
#import "/document/template.typ": *

#let (metric, method, protocol) = (data.metric, data.method, data.protocol)
#let several = data.methods.len() > 1

#show: report.with(
  title: [Which #if data.is_quantity [model] else [classifier] for #data.name?],
  subtitle: data.subtitle,
  contents: false,
  lead: callout[
    #strong(data.outlook.first()) #rich(data.outlook.slice(1))

    #rich(data.contest)

    #if data.python != "" [
      This fits #data.best on all rows, in Python:

      #raw(data.python, block: true)
    ]
    #if data.command != none [
      This trains #method.name#if method.name != data.best [, the best that a model file can hold,] on all rows:

      #raw(data.command, block: true)
    ]
    #if data.cautions != () { list(..data.cautions.map(rich)) }
    #if data.unfinished != () [
      The comparison is unfinished. This report leaves out #data.unfinished.join(", ").
    ]
  ],
)

= The methods compared

#rich(data.metric_choice) #rich(data.guessing)
#if data.has_second_test [All that follows is from the test that gave the first figure.]

#results("ranking")[
  Results on rows that played no part in training or tuning.
  #if data.runs > 1 [Mean ± standard deviation over #data.runs runs.]
  #if several [A method that is not clearly worse may still be worse: the data cannot tell.]
]

#if not data.is_quantity and data.expected.roc != none {
  plot("roc")[
    Flagging more rows as #metric.positive finds more of them (recall), at the price of more false
    alarms (left) and of a lower share of right ones among those flagged (precision, right). Higher
    curves are better, and the grey dotted lines are guessing.
  ]
}

= What to expect from #method.name

#include if data.is_quantity { "quantities.typ" } else { "classes.typ" }

#for each in data.importances [
  = The columns that #each.name uses

  #rich(each.text)

  #plot("importances-" + each.slug)[
    Each column's share in the variation of its #if data.is_quantity [predictions] else [scores]. Columns that carry the same information share
    their importance, and importance is not cause.
  ]
]

= How this was measured

#rich(data.size) #rich(data.notes) #rich(data.preparation)

#rich(protocol.why + protocol.how)
#if protocol.chooses [Settings were chosen on those folds, without the test rows.]

#if several [
  All methods saw the same rows. A difference is _clear_ if the #metric.test gives _p_~<~0.05, after Holm's adjustment for all pairs
  of methods.
]
The results hold for new rows only as far as those resemble these.

#list(..data.methods.map(each => [*#each.name.* #rich(each.text)]))

The seed is #protocol.seed. #rich(protocol.software) Every figure behind this report is in
`summary.json` and `csv/`, beside it.
