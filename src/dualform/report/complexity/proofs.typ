// scripts/proofs_page.py makes a page of the manual from this file, so it imports nothing.

== Setting

Patterns $x$ are uniform on ${-1, 1}^n$ and the label is $y = x_1$. Examples are independent.
Write $epsilon(m)$ for a learner's error over all $2^n$ patterns after $m$ examples, averaged over
all samples, with a score of zero counted as half an error. For a target $0 < tau < 1 \/ 2$, the
sample complexity $m(n)$ is the least $m >= 1$ with $epsilon(m) <= tau$. The first unit vector is
$e_1$. Everything here is proved, except the parts whose headings say "heuristic".

== The perceptron's chance of a mistake

Call an example a _mistake_ when $y (w dot x) <= 0$. That covers every wrong prediction and every
tie.

#quote(block: true)[
  *Theorem 1.* Draw $s$ uniformly from ${1, dots, m}$, independently of the examples. The
  probability that the perceptron, trained on examples $1, dots, s - 1$, makes a mistake on example
  $s$ is at most $min(1, n \/ m)$.
]

*Proof.* First fix any sequence of $m$ examples, and let $M$ be the number of mistakes in one pass.
This step is Novikoff's argument, with margin 1 and squared radius $n$. A mistake adds $y x$ to $w$,
which starts at 0. Since $y x_1 = 1$, it adds exactly 1 to $w_1$, so at the end $w_1 = M$. It also
gives

$ norm(w + y x)^2 = norm(w)^2 + 2 y (w dot x) + n <= norm(w)^2 + n, $

so at the end $norm(w)^2 <= M n$. Hence $M^2 = w_1^2 <= norm(w)^2 <= M n$, and $M <= n$.

The perceptron trained on the first $s - 1$ examples is the one that meets example $s$ in that
pass. So, given the sequence, exactly $M$ of the $m$ equally likely values of $s$ are mistakes, and
the probability is $M \/ m <= n \/ m$. Averaging over sequences keeps the bound, and no probability
exceeds 1. $square$

#quote(block: true)[
  *Corollary.* A learner that makes at most $B >= 1$ mistakes on every sequence has
  $m(n) <= ceil(B \/ tau)$. For the perceptron, $m(n) <= ceil(n \/ tau)$.
]

*Proof.* Example $s + 1$ is independent of the first $s$, so it is a mistake with probability at
least $epsilon(s)$. Therefore $epsilon(1) + dots.c + epsilon(m) <= B$ for every $m$, and one of these
$m$ terms is at most $B \/ m$. Take $m = ceil(B \/ tau)$. $square$

== The exact error of one nearest neighbour

On the cube, squared Euclidean distance is 4 times Hamming distance. Of equally near examples the
earliest wins; any rule that looks only at distances and positions would do. Let $F$ be the
distribution function of $"Binomial"(n, 1 \/ 2)$, and let
$H(tau) = -tau log_2 tau - (1 - tau) log_2 (1 - tau)$.

#quote(block: true)[
  *Theorem 2.* Let $D$ be the Hamming distance from a uniform test pattern to the nearest of $m$
  examples.

  (a) The expected error of 1-NN is exactly

  $ epsilon(m) = (bb(E)[D]) / n = 1 / n sum_(d = 0)^(n - 1) (1 - F(d))^m. $

  (b) For every $n$, $m(n) >= 2^((1 - H(tau)) n)$. At $tau = 0.1$ the base is $1.4449 dots.h$, about 1.445.

  (c) That base is exact: $m(n)^(1 \/ n) -> 2^(1 - H(tau))$. So $m(n)$ is not $Omega(2^n)$.
]

*Proof of (a).* Let $S_i$ be the set of coordinates in which example $i$ differs from the test
pattern, and $D_i = |S_i|$. Whatever the test pattern is, the $S_i$ are independent uniform subsets
of ${1, dots, n}$. So the $D_i$ are independent with distribution function $F$, and
$D = min_i D_i$.

Condition on all the $D_i$. They determine the index $J$ of the chosen neighbour, and $S_J$ is still
uniform among the subsets of size $D$. The prediction is wrong exactly when $1 in S_J$, which has
probability $D \/ n$. Hence $epsilon(m) = bb(E)[D] \/ n$. As $D$ takes values in ${0, dots, n}$, its
mean is the sum of $Pr(D > d)$ over $d < n$. By independence, $Pr(D > d) = (1 - F(d))^m$.

*Proof of (b).* Suppose $epsilon(m) <= tau$, so that $bb(E)[D] <= tau n$. Put
$lambda = tau \/ (1 - tau) < 1$. The function $lambda^d$ is decreasing and convex, so Jensen's
inequality gives $lambda^(tau n) <= lambda^(bb(E)[D]) <= bb(E)[lambda^D]$. Next comes a union
bound: $lambda^D$ is one of the positive terms $lambda^(D_i)$, so it is at most their sum. Each $D_i$
is a sum of $n$ fair bits, and therefore

$ lambda^(tau n) <= sum_(i = 1)^m bb(E)[lambda^(D_i)] = m ((1 + lambda) / 2)^n. $

Since $1 + lambda = 1 \/ (1 - tau)$, this rearranges to

$ m >= (2 tau^tau (1 - tau)^(1 - tau))^n = 2^((1 - H(tau)) n). $

This is the union bound $Pr(D <= d) <= m F(d)$ and the entropy bound
$F(tau n) <= 2^(-(1 - H(tau)) n)$, taken over all distances at once. At a single distance, with
Markov's inequality, they would give the same base but lose a factor of order $n$.

*Proof of (c).* Let $n >= 2 \/ tau$ and $r = floor(tau n) - 1$. Because $D <= n$,

$ bb(E)[D] <= r + n Pr(D > r) <= r + n e^(-m F(r)), $

which is at most $r + 1 <= tau n$ once $m >= (ln n) \/ F(r)$. The likeliest of the $n + 1$ values of
$"Binomial"(n, r \/ n)$ is $r$, so its probability $binom(n, r) 2^(-n H(r \/ n))$ is at least
$1 \/ (n + 1)$. With $F(r) >= binom(n, r) 2^(-n)$, this gives

$ m(n) <= 1 + (n + 1) (ln n) 2^((1 - H(r \/ n)) n). $

Now $r \/ n -> tau$ and $H$ is continuous. Take $n$th roots, here and in (b). Finally, the base is
below 2 because $H(tau) > 0$. $square$

== The perceptron and least squares need linearly many examples

#quote(block: true)[
  *Proposition 3.* Both learners have $m(n) >= (1 - 6 tau) n \/ 4$. Least squares has
  $m(n) <= n + floor(2 \/ tau)$. With the corollary, both are $Theta(n)$ for $tau < 1 \/ 6$.
]

*Proof of the lower bound.* Both learners return a $w$ in the span of the $m$ patterns. Let $P$ be
the orthogonal projection on that span, and $p = P_(11) = norm(P e_1)^2$. The coordinates of the
patterns are exchangeable and the trace of $P$ is its rank, so $bb(E)[p] <= m \/ n$. It is enough to
show that the error of $w$ is at least $(1 - 4 p) \/ 6$, for then
$epsilon(m) >= (1 - 4 m \/ n) \/ 6$.

That is clear if $w = 0$ or $p >= 1 \/ 4$, so assume neither. On a test pattern,
$y (w dot x) = w_1 + Z$, where $Z = sum_(j > 1) w_j x_1 x_j$ is a sum with independent fair signs.
It is symmetric, with variance $sigma^2 = norm(w)^2 - w_1^2$ and $bb(E)[Z^4] <= 3 sigma^4$. By the
Cauchy–Schwarz inequality, $w_1^2 = (w dot P e_1)^2 <= p norm(w)^2$. So $sigma > 0$, and
$theta = w_1^2 \/ sigma^2 <= p \/ (1 - p) <= 2 p$. The Paley–Zygmund inequality for $Z^2$ gives

$ Pr(Z^2 > w_1^2) >= (1 - theta)^2 / 3 >= (1 - 4 p) / (3). $

By symmetry, half of this probability has $Z < -|w_1|$, which is an error.

*Proof of the upper bound.* Let $T$ be the number of examples after which the patterns have rank
$n$. From then on $w = e_1$, which makes no error. In a subspace of dimension $r$, some $r$
coordinates determine the others, so it holds at most $2^r$ patterns. A new example therefore raises
the rank from $r$ with probability at least $1 - 2^(r - n)$. Adding the expected waits,

$ bb(E)[T] <= n + sum_(j = 1)^n 1 / (2^j - 1) < n + 2. $

As $T >= n$, Markov's inequality gives $epsilon(n + j) <= Pr(T > n + j) <= 2 \/ (j + 1)$. Take
$j = floor(2 \/ tau)$. $square$

=== Why least squares needs 0.62 n for 10% error (heuristic)

The labels are $X e_1$, so $w = X^+ X e_1 = P e_1$. Then $w_1 = norm(w)^2 = p$, and $Z$ has variance
$p (1 - p)$. So far this is exact. Now assume that for large $n$ the value of $p$ is close to
$alpha = m \/ n$, and that $Z$ is close to normal. With $Phi$ the normal distribution function,

$ epsilon(m) approx Phi(-sqrt(alpha / (1 - alpha))). $

This equals $tau$ at $alpha = z^2 \/ (1 + z^2)$, where $Phi(-z) = tau$. For $tau = 0.1$, $z = 1.2816$
and $alpha = 0.622$.

=== Why the perceptron needs 1.9 n for 10% error (heuristic)

Put $a = w_1 \/ n$, $q = sigma^2 \/ n^2$, $r = a \/ sqrt(q)$ and $t = m \/ n$. If $Z$ is normal, a
mistake has probability $Phi(-r)$. It adds 1 to $w_1$ and $n - 1 + 2 Z$ to $sigma^2$. Assume that $a$
and $q$ follow their mean drift. With $phi.alt$ the normal density,

$ a'(t) = Phi(-r), quad q'(t) = Phi(-r) - 2 sqrt(q) phi.alt(r). $

Solved numerically from $a = q = 0$, the error $Phi(-r)$ reaches 0.1 at $t approx 1.9$.

== Winnow needs logarithmically many examples

#quote(block: true)[
  *Proposition 4.* Winnow makes at most $B = 3 ceil(log_2 n) + 1$ mistakes, so
  $m(n) <= ceil(B \/ tau)$. For $tau < 1 \/ 4$ and $n >= 2$,

  $ m(n) >= log_2 (n - 1) - log_2 ln 1 / (1 - 4 tau), $

  and so $m(n) = Theta(log n)$.
]

*Proof of the upper bound.* Here patterns and labels are in ${0, 1}$. Weights are halved only when
$y = x_1 = 0$, so $w_1$ is never halved. They are doubled only when $x_1 = 1$ and $w dot x < n$,
which needs $w_1 < n$ and doubles it. So the number $U$ of doublings is at most
$ceil(log_2 n)$. The total weight
starts at $n$. A doubling adds $w dot x < n$ to it, and a halving removes
$(w dot x) \/ 2 >= n \/ 2$. The total stays positive, so there are fewer than $2 U + 2$ halvings, and
at most $3 U + 1$ mistakes. A mistake here is just a wrong prediction, and the corollary does the
rest.

*Proof of the lower bound.* Suppose that a coordinate $j > 1$ agrees with the first in all $m$
examples. Then $w_j = w_1$, and swapping $x_1$ with $x_j$ changes no prediction. The swap pairs off
the half of all patterns that have $x_1 != x_j$. Each pair has one prediction and both labels, so the
error is at least $1 \/ 4$. Each $j$ agrees with probability $2^(-m)$, independently of the others.
Using $1 - u <= e^(-u)$,

$ epsilon(m) >= (1 - exp(-(n - 1) 2^(-m))) / (4). $

Set the right side at most $tau$ and solve for $m$. $square$

=== Why each doubling of n costs a few examples (heuristic)

The error cannot be small until $w_1$ stands out from the other weights, whose total stays of order
$n$. That takes about $log_2 n$ doublings. Until then a fixed share of the examples are missed
positives, so each doubling costs a fixed number of examples. Weights are powers of two while the
threshold is $n$, so the curve rises unevenly, in a pattern that repeats as $n$ doubles.
