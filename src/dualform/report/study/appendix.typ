#import "/document/template.typ": *
#import "mistakes.typ": figures

#let (p, metric) = (data.protocol, data.metric)

#show: appendices

#if data.others != () [
  = Mistakes of the other #if data.others.len() > 1 [methods] else [method] <others>

  #let pictures = figures("neighbours", data.others)
  This appendix does for #listed(data.others.map(method => method.name)) what @mistakes does for
  #listed(data.featured.map(method => method.name)). #rich(data.hardest.others)

  #if data.confusions.rest != () {
    results("leading")[Leading confusions, as a percentage of the true class.]
    panel("other-confusions", data.confusions.rest, placement: none)[
      The other confusion matrices#if data.confusions.main != () [, to be read as #refer("confusions")].
    ]
  }
  #results("other-hardest", grouped: true)[The other hardest rows, with the columns of #refer("hardest").]
  #if pictures != () {
    panel("other-neighbours", pictures, placement: none)[The rows that no earlier figure shows, beside their neighbours.]
  }
]

= Repeating the study

#let plain = p.kind == "random" and not p.stratify
The study's seed is #p.seed. Runs, folds and rows are counted from 0. For run `r`, this NumPy code
gives #if plain [the split, the fold of each training row, and] the seed that a learner gets when fold
`f` is held out. The final fit has #raw("f = " + str(p.folds)).

#raw(p.recipe, block: true)

#if p.kind == "grouped" [
  Groups are dealt in random order, first #if not data.fixed_test [between training and test and then]
  among the folds. Each part gets one, and then each group joins the part whose
  #if p.stratify [quotas for its classes are] else [quota of rows is] least filled.
] else if p.stratify and p.kind == "random" [
  The rows are shuffled within their classes.
  #if not data.fixed_test [Test rows are taken from that list at even spacing, and the rest are shuffled likewise.]
  They are dealt to the folds in turn.
]
The file `rows.npz` beside this report holds every split, as each row's fold, or −1 for a test
row#if p.kind == "forward" [, or −2 for one that is never held out].
#if p.per_class != none [It also says which rows were drawn.]

#rich(p.software) The data's fingerprint begins #raw(p.hash).

#if data.comparison.list_runs [
  A repeat of any run can be checked against #refer("runs").

  #results("runs")[
    Test #metric.title #if metric.unit != "" [(%)] of each run#if p.chooses [, at the parameters that it chose].
  ]
]
