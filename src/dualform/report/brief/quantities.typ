#import "/document/template.typ": *

#let (part, method) = (data.expected, data.method)
#let tested = [the test rows#if data.runs > 1 [ of the #data.runs runs]]

#rich(part.errors) #refer("predictions") shows where the errors lie.

#plot("predictions")[
  Left, the true value against the prediction, which is exact on the dotted line. Right, what the
  prediction misses. The orange line is the mean, and above 0 the predictions are too low. The dots
  are #if part.dots != none [#part.dots drawn from] #tested.
]

#if has("drift") {
  plot("drift")[
    The same errors in the order of time. Where the orange mean strays from 0, the label has moved in a
    way that the earlier rows did not foretell.
  ]
}

#if part.intervals != none [
  A trained model gives each prediction an interval with `dualform predict --interval 0.9`.
  #part.intervals
  #refer("coverage") checks low and high predictions apart.

  #results("coverage")[
    The 90% intervals, over #tested. Their widths were set on training rows alone.
  ]
]

The rows in #refer("hardest") are missed by the most. They are the first to check for a wrong value.
#data.row_naming

#results("hardest")[
  The worst rows for #method.name, as predicted by models that were not trained on them.
]
