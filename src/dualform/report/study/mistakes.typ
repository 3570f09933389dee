#import "/document/template.typ": *
#import "definitions.typ": definitions

#let (confusions, hardest) = (data.confusions, data.hardest)
#let several = data.methods.len() > 1
#let figures(kind, methods) = {
  methods.map(method => (kind + "-" + method.slug, method.name)).filter(((name, _)) => has(name))
}

= Mistakes <mistakes>

#if several [
  #let (best, ..subject) = data.featured
  This section follows #best.name, the first in
  #refer("ranking")#for method in subject [, and beside it the polynomial perceptron, #method.name].
  #if data.others != () [@others has the rest.]
]

== Confusions

#let confused = figures("confused", data.featured)
#if confusions.main != () [
  #refer("confusions") shows what share of each class's test rows is taken for each other class.
]
#rich(confusions.text) #rich(confusions.common)
#if confused != () [#refer("confused") has examples.]
#refer("precisions") sums up each class.

#if confusions.main != () {
  panel("confusions", confusions.main)[
    Confusions, as a percentage of the true class#if confusions.main.len() > 1 [, shaded on one scale].
    #if data.classes > 2 [A blank cell has no mistakes, and the] else [The] diagonal is left out.
    #if confusions.sometimes_untested and data.resampled [
      A class counts only in the runs that test it.
    ]
    #if confusions.untested [A grey row is a class that no test set holds.]
    #if confusions.drawn < data.classes [
      Only the #confusions.drawn classes in the largest confusions are drawn; the folder `csv` has all
      #data.classes.
    ]
  ]
}

#if confused != () {
  panel("confused", confused)[
    The leading confusions: the test images on which each is made most often.
  ]
}

#results("precisions", floats: true)[
  Precision / recall of each class, in percent, over #if data.runs > 1 [all runs'] else [the] test
  rows. _Precision_ is the share of a class's predictions that are right, and _recall_ the share of its
  rows that are found.
  #if data.classes > data.listed_classes [
    These #data.listed_classes classes have the lowest recall for #data.featured.first().name.
  ]
]

== The hardest rows

Each run predicts rows with a model that was not trained on them: a test row with the final
model, and a training row with the model of its fold.
#if data.protocol.kind == "forward" [The earliest rows are never held out, and so are never predicted.]
The hardest rows are those that
#if data.runs > 1 [are missed in the largest share of runs] else [are missed], and among them those with the worst
_margin_. That is the true class's score less that of its best rival,
#if data.classes > 2 [divided by the row's range of scores] else [divided by the root mean square of the model's margins].
Where there is a vote, votes take the place of scores, and the margin over the whole grid settles
any tie that is left.

#let pictures = figures("neighbours", data.featured)
#rich(hardest.extent) #refer("hardest") lists the rows#if pictures != () [, and #refer("neighbours") shows them].
#if hardest.surprise != () [
  Their nearest neighbours#if several [ and the other methods' predictions] tell the cases apart.
]

#results("hardest", grouped: true, floats: true)[
  The hardest rows, the hardest first#if data.runs > 1 [, with the usual prediction]. #hardest.row_naming
  #if several and data.runs > 1 [Another method misses a row if it does so in most runs.]
  #if not data.kernel_matrix [
    Neighbours are the nearest of all other rows, in the Euclidean distance between prepared features.
    #if hardest.has_distances [
      _Distance rank_ is the share of typical rows whose nearest neighbour is closer than this row's.
    ] else [This study saved no distances, so it cannot tell whether a row is far from all others.]
  ]
]

#list(..hardest.readings.map(reading => [_#reading.case._ #reading.text]))

#rich(hardest.surprise)
#if several and hardest.surprise != () and definitions.any(it => it.asks-neighbours) [
  A nearest-neighbour method is no independent witness here, since it repeats the neighbours.
]

#if pictures != () {
  panel("neighbours", pictures)[
    Each hard row in a black frame, and then its neighbours, the nearest first. Labels stand below,
    and orange marks one that differs from the hard row's.
  ]
}
