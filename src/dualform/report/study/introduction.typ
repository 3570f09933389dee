#import "/document/template.typ": *
#import "definitions.typ": definitions

#let several = data.methods.len() > 1

= Introduction

A classifier is useful only if it labels new rows well, and its fit to the training rows says little
about that. This study therefore measures the #data.metric.title on rows that took no part in
training#if data.protocol.chooses [ or in the choice of parameters]#if data.resampled [, and repeats the split to see how much of a result is luck].

#if definitions.any(it => not it.asks-neighbours) [
  A kernel method scores a row by its similarity to the training rows. The measure of similarity,
  the _kernel_, lets a simple linear rule draw a curved boundary between classes.
]
#if data.subject != none [
  The starting point here is the perceptron with a polynomial kernel (#data.subject), which learns
  only from its mistakes: each adds one term to its score.
  #if has("samples") [
    #cite(<freund>, form: "prose") found that a variant of it reads handwritten digits nearly as well
    as a maximal-margin classifier, for much less computation.
  ]
]
#if data.baselines != () and definitions != () [
  To show whether a kernel is worth having, the study includes #listed(data.baselines) from
  scikit-learn.
]

#let questions = (
  if several [how far apart the methods are] else [how good the method is],
  if data.protocol.chooses [how much the choice of parameters matters],
).filter(question => question != none)
#let variations = (
  if data.schemes != none [the multiclass scheme],
  if data.kernels != none [the kernel],
).filter(variation => variation != none)
After the data, the protocol and the algorithms, @results asks #listed(questions). @mistakes asks
which rows are missed, and whether the data or the method is at fault. @discussion weighs
#if variations != () [#variations.join[, ] and] the cost of a fit, and @conclusion says what was
learnt and how far it holds.
