(
  title: [Local support vector machines],
  training: $O(I s + m n log m)$,
  predicting: $O(n log m + S (n + M))$,
  symbols: ([$M$ machines], [$S$ rows kept], [$s$ rows in a cell], [$I$ solver steps in all machines]),
  if-fixed: (cell_size: [
    The cell size $s$ trades time against accuracy, since a larger cell comes closer to one exact
    machine.
  ]),
  body: values => [
    A tree of $k$-means centres cuts the training rows into _cells_, and a row goes from each node
    to its nearest child. Each cell has a support vector machine with the Gaussian kernel
    $exp(-gamma norm(p - q)^2)$. It trains on at most $s$ rows: the cell's own, about $s \/ 2$,
    and the nearest of the cells around it. Of a row that occurs over $s \/ 16$ times, about that
    many copies are kept, with each label in its share. A query gets the answer of its cell.

    All cells have one $gamma$, one $C$ and the same class weights. Unless fixed, they are
    chosen anew in each fit, from its own training rows. Each of up to 32 trials holds out a third
    of one cell's own rows, and cells of mixed classes are tried more often. The search compares
    five widths around the cells' median distance. It then moves to the best neighbouring setting
    for as long as the study's metric improves on the held-out rows.
  ],
)
