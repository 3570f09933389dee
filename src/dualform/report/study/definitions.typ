// The kernels, and the study's algorithms as methods/definitions has them.
#import "/document/template.typ": data

#let kernels = (
  linear: [_Linear:_ $K(p, q) = p dot q$.],
  poly: [_Polynomial:_ $K(p, q) = (gamma thin p dot q + c_0)^d$.],
  rbf: [_Gaussian:_ $K(p, q) = exp(-gamma norm(p - q)^2)$. A larger $gamma$ is a narrower kernel.],
  laplacian: [_Laplace:_ $K(p, q) = exp(-gamma norm(p - q)_1)$.],
  sigmoid: [_Sigmoid:_ $K(p, q) = tanh(gamma thin p dot q + c_0)$.],
  precomputed: [_Precomputed:_ $K$ is read from the given matrix.],
)

#let definitions = data.algorithms.learners.map(learner => (
  (title: learner.title, body: values => learner.summary, symbols: (), if-fixed: (:), asks-neighbours: false)
    + if learner.source != none { eval(learner.source) }
    + (key: learner.key, values: learner.values)
))
