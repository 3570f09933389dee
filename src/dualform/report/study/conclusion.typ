#import "/document/template.typ": *

#let (learnt, p) = (data.conclusion, data.protocol)

= Conclusion <conclusion>

#rich(learnt.methods + learnt.design + learnt.mistakes)

These findings have limits.

- They are about one data set, and about models
  that learn from #p.training_rows rows. Other data, or more of it, may
  #if data.methods.len() > 1 [rank the methods differently] else [give another result].
- #if data.fixed_test [There is one test set, so the results show nothing of how another would differ.] else if p.kind == "forward" [
    Each test came right after its training rows. A model that is kept for longer may do worse.
  ] else if p.kind == "grouped" [
    Groups were kept apart, but all come from one source. Rows from another source may be harder.
  ] else [
    Test rows were drawn from the same pool as training rows. Rows from a new source or a later time
    may be harder.
  ]
#if learnt.cautioned != () [
  - They all rest on the main test. A second one, by #listed(learnt.cautioned), came out clearly worse.
]
#if learnt.resolution != none [
  - A typical interval reaches #learnt.resolution to each side of a lead, so a smaller difference
    would probably go unnoticed. A difference that is not clear is no proof that two methods are equal.
]
#if data.untuned != none [
  - The parameters in the last column of #refer("fixed") were not searched, and other values might
    do better.
]
