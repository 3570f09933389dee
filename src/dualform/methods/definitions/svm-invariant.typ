(
  title: [Invariant support vector machine],
  training: $O((m + V) (n + I))$,
  predicting: $O(n + S (G^2 + M))$,
  symbols: ([$M$ machines], [$S$ rows kept], [$I$ solver steps in all machines], [$V$ copies], [$G^2$ cells]),
  body: values => [
    #let (height, width) = values.image_shape.first()
    Each row is a grey image of #height lines of #width pixels. It is taken unscaled, whatever the
    other methods get. Its _ink_ $u$ is the image less its background, the median of its
    outermost pixels. Outside the image, $u = 0$.

    *Features.* They depend on one image alone. A blank image has only zeros.

    + Weigh each pixel by $u^2$. Down and across, take the mean position $mu$, the variance $v$
      and the extent $e = sqrt(12 v + 3)$. Let $ell$ be the larger of the two extents.
    + If $ell > 16$, blur $u$ with a Gaussian whose standard deviation is
      $sqrt((ell \/ 16)^2 - 1) \/ 2$ pixels. It is cut off at three of those, rounded to whole
      pixels.
    + Where four pixels meet, the gradient is the right pair's sum less the left pair's, and the
      lower pair's less the upper pair's. Write it as a sum of steps in the two nearest of eight
      directions, 45° apart. A step's length is the edge strength in its direction.
    + Centre a grid of $G times G$ cells on $mu$. Along each axis, a cell is
      $sqrt(e ell) \/ G$ pixels long. For each cell and direction, add up all the strengths,
      with the weight $exp(-(a^2 + b^2) \/ (2 dot 0.55^2))$ for one that lies $a$ cells below and
      $b$ cells beside the cell's centre.
    + Take the cube roots of these $8 G^2$ sums, and scale them to a vector of length 1.

    *Virtual support vectors.* A support vector machine is trained on the features of the
    training rows. Each row with $alpha_i > 0$ in any machine then gets eight copies, with its
    label:

    - four shifted by $s$ pixels, up, down, left and right;
    - two turned about the image's centre by $theta$ degrees, one each way, with bilinear
      interpolation;
    - two with thicker and thinner strokes, in which each pixel moves half-way to the largest,
      or to the smallest, value within $r$ steps along lines and columns.

    The model is a second machine of the same kind and parameters, trained on the features of
    the training rows and of these $V$ copies. All of this is done anew inside every fit, so no
    copy of a held-out row is trained on, and no copy is scored.

    *Grid.* The default $gamma$ are half, once and twice the power of two whose product with the
    features' median squared distance lies in $[1, 2)$. That median is over up to 1,000 random
    training rows of run 0.

    The features, the copies and the default $C$ were designed by cross-validation on the first
    7,291 USPS digits. An error on any of those rows is therefore a little optimistic.
  ],
)
