#import "/document/template.typ": *

#let metric = data.metric
#let (part, method) = (data.expected, data.method)
#let tested = [the test rows#if data.runs > 1 [ of the #data.runs runs]]

#if has("thresholds") [
  A model gives each row a probability of #metric.positive, and flags it from some threshold up.
  #refer("thresholds") shows what each threshold would have done. If a miss costs $k$ times as much
  as a false alarm, the cheapest threshold is near $1 \/ (1 + k)$.

  #results("thresholds")[
    Over #tested. _Precision_ is the share of the flagged rows that are #metric.positive, and _recall_
    is the share of all #metric.positive rows that are flagged. The probabilities were calibrated on
    training rows alone.
  ]
]

#if part.reliability != none [
  #refer("reliability") checks the probabilities. #rich(part.reliability.text)

  #plot("reliability", part.reliability.caption)
]

#refer("precision-" + method.slug) shows how well each class is found#if part.by_chance [ at the threshold 0.5].
#rich(part.confusions)

#results("precision-" + method.slug)[
  Over #tested: the share of the predictions of a class that are right (precision), and of its rows
  that are found (recall).
  #if data.runs > 1 [A row counts once for each run that tests it.]
  #if part.classes > part.listed_classes [These #part.listed_classes classes have the lowest recall.]
]

#if has("hardest") [
  The rows in #refer("hardest") are missed most often and most confidently. They are the first to
  check for a wrong label. #data.row_naming

  #results("hardest")[The hardest rows for #method.name.]
]
