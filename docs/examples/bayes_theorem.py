"""Bayes' theorem as a Radon–Nikodym derivative, in four examples."""

import sys

import sympy as sp

import bayesmeasure as bm

sys.stdout.reconfigure(encoding="utf-8")  # on Windows, output to a file or a pipe has no θ otherwise

print("Three coins, with θ ~ Uniform(0, 1)")
coins = bm.Model(bm.Uniform(0, 1), lambda theta: bm.Binomial(3, theta))
print("  kernel at θ = 0.52:   ", coins.kernel(0.52))
print("  P(two or more heads): ", coins.kernel(0.52)({2, 3}))
print("  marginal:             ", coins.marginal)
print("  posterior at x = 2:   ", coins.posterior(2))
print("  d posterior / d prior:", coins.derivative(2))

print("\nBeta–Binomial, for all α, β, n and k")
alpha, beta = sp.symbols("alpha beta", positive=True)
n, k = sp.symbols("n k", integer=True, nonnegative=True)
posterior = bm.Model(bm.Beta(alpha, beta), lambda theta: bm.Binomial(n, theta)).posterior(k)
print("  posterior:", posterior)
print("  mean:     ", posterior.mean())

print("\n437 girls in 980 placenta previa births (Gelman et al., Bayesian Data Analysis)")
posterior = bm.Model(bm.Uniform(0, 1), lambda theta: bm.Binomial(980, theta)).posterior(437)
low, high = posterior.interval(0.95)
print("  posterior:   ", posterior)
print(f"  median:       {posterior.median():.3f}")
print(f"  95% interval: {low:.3f} to {high:.3f}")

print("\nX | θ ~ Uniform(0, θ), with θ ~ Uniform(0, 1)")
scale = bm.Model(bm.Uniform(0, 1), lambda theta: bm.Uniform(0, theta))
print("  m(x):", scale.evidence(sp.Symbol("x", real=True)))
print("  C₀:  ", scale.C0)
print("  C∞:  ", scale.Cinf)
try:
    scale.posterior(0)
except bm.NullSetError as error:
    print("  posterior at x = 0:", error)
