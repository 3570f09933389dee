#import "/document/template.typ": *

= Data

#rich(data.data.size)
#if has("balance") [#refer("balance") gives every class's size.]
#if has("samples") [#refer("samples") shows what the images look like.]

#if data.data.credit != none [
  *Source.* #data.data.credit
  // A saved credit names its source in plain text.
  #if "Le Cun" in data.data.credit { cite(<lecun>, form: none) }
  #if "Alpaydin" in data.data.credit { cite(<alpaydin>, form: none) }
]

#if data.data.preparation != () [
  *Preparation.* #rich(data.data.preparation)
  #if data.protocol.auto [Whether to scale was decided once, from the first run's training rows.]
]

#if data.data.notes != () [*Notes from reading the file.* #rich(data.data.notes)]

#if has("balance") {
  plot("balance")[The number of rows in each class.]
} else if data.classes <= 4 {
  results("classes")[The classes.]
}

#if data.data.samples != none {
  let (classes, shading) = data.data.samples
  plot("samples")[
    Random rows of #if classes < data.classes [the first #classes classes] else [each class], under
    their label. #shading
  ]
}
