"""Models in matrix symbols. The answer, with matrices put in, is set against NumPy on those matrices."""

import numpy as np
import sympy as sp
from scipy import linalg, stats

from .judging import Case


class Script:
    """The lines of a case, and an array for each matrix symbol in it."""

    def __init__(self, draw):
        self.draw, self.lines, self.arrays, self.sizes = draw, [], {}, {}

    def size(self, least=1):
        name = f"k{len(self.sizes)}"
        self.sizes[name] = self.draw.randint(least, 4)
        self.lines.append(f"{name} = sp.Symbol('{name}', integer=True, positive=True)")
        return name

    def matrix(self, rows, columns=1, definite=False):
        name, shape = f"M{len(self.arrays)}", (self.sizes[rows], self.sizes.get(columns, 1))
        array = np.reshape([self.draw.randint(-3, 3) for _ in range(shape[0] * shape[1])], shape)
        self.arrays[name] = array @ array.T + np.eye(shape[0], dtype=int) if definite else array
        self.lines.append(f"{name} = sp.MatrixSymbol('{name}', {rows}, {columns})")
        return name, self.arrays[name]

    def case(self, kind, lines, answer, want):
        """The arrays go in after the derivation, exactly or as floats, or else before it."""
        scale = self.draw.choice([1, 1.0])
        values = self.sizes | {name: (scale * array).tolist() for name, array in self.arrays.items()}
        at = "at = {" + ", ".join(f"{name}: {value}" for name, value in values.items()) + "}"
        head = [*self.lines, at]
        if self.draw.random() < 0.3:
            head = [
                f"{n} = sp.ImmutableMatrix({v})" if n in self.arrays else f"{n} = {v}"
                for n, v in values.items()
            ]
            lines = [
                line.replace("@", "*").replace("COLUMN", "sp.ImmutableMatrix") for line in ["at = {}", *lines]
            ]
        else:
            lines = [line.replace("@", "*").replace("COLUMN", "") for line in lines]
        flat = "flat = lambda *parts: [e for part in parts for e in entries(part)]"
        source = ", ".join(map(repr, [*head, flat, *lines, f"f = lambda: flat({answer})"]))
        return Case(kind, f"defined({source})()", [float(e) for part in want for e in np.ravel(part)], 1e-8)


def linear_network(draw):
    """Each normal variable is an affine map of earlier ones plus noise, and some are observed."""
    script, count = Script(draw), draw.randint(2, 4)
    sizes = [script.size(2) for _ in range(count)]
    ends = np.cumsum([0, *(script.sizes[size] for size in sizes)])
    places = [np.arange(*ends[i : i + 2]) for i in range(count)]
    slopes, shifts, noises, nodes = np.zeros((ends[-1], ends[-1])), [], [], []
    for i, size in enumerate(sizes):
        parents = [j for j in range(i) if draw.random() < 0.7]
        (shift, offset), (noise, cov) = script.matrix(size), script.matrix(size, size, definite=True)
        terms = [shift]
        for j in parents:
            name, slopes[np.ix_(places[i], places[j])] = script.matrix(size, sizes[j])
            terms.append(f"{name} @ COLUMN(x{j})")
        shifts.append(offset)
        noises.append(cov)
        arguments = ", ".join(f"x{j}" for j in parents)
        nodes.append(f"x{i}=lambda {arguments}: MultivariateNormal({' + '.join(terms)}, {noise})")
    spread = np.rint(np.linalg.inv(np.eye(ends[-1]) - slopes)).astype(int)  # triangular, so it is whole
    mean, cov = spread @ np.vstack(shifts), spread @ linalg.block_diag(*noises) @ spread.T
    target, *seen = draw.sample(range(count), draw.randint(2, count))
    data = {j: script.matrix(sizes[j]) for j in seen}
    own, rest = places[target], np.concatenate([places[j] for j in seen])
    # The inverse is taken in fractions: in floats it would lack the digits that are compared.
    gain = cov[np.ix_(own, rest)] @ np.array(sp.Matrix(cov[np.ix_(rest, rest)]).inv())
    surprise = np.vstack([array for _, array in data.values()]) - mean[rest]
    given = ", ".join(f"x{j}={name}" for j, (name, _) in data.items())
    lines = [f"law = given(joint({', '.join(nodes)}), {given}).x{target}.law().subs(at)"]
    want = mean[own] + gain @ surprise, cov[np.ix_(own, own)] - gain @ cov[np.ix_(rest, own)]
    return script.case("normal network", lines, "law.mean(), law.covariance()", want)


def unknown_variance(draw):
    script, a, b = Script(draw), draw.randint(2, 5), draw.randint(1, 4)
    n, d = script.size(2), script.size(2)
    (X, design), (y, data), (m, centre) = script.matrix(n, d), script.matrix(n), script.matrix(d)
    (P, prior), (N, noise) = script.matrix(d, d, definite=True), script.matrix(n, n, definite=True)
    law, factor = draw.choice([(f"InverseGamma({a}, {b})", "* s"), (f"Gamma({a}, rate={b})", "/ s")])
    lines = [
        f"S = joint(s={law}, w=lambda s: MultivariateNormal({m}, {P} {factor}), "
        f"y=lambda s, w: MultivariateNormal({X} @ COLUMN(w), {N} {factor}))",
        f"law = given(S, y={y}).w.law().subs(at)",
    ]
    weight = np.linalg.inv(noise)
    precision = np.linalg.inv(prior) + design.T @ weight @ design
    loc = np.linalg.solve(precision, np.linalg.solve(prior, centre) + design.T @ weight @ data)
    left = data.T @ weight @ data + centre.T @ np.linalg.solve(prior, centre) - loc.T @ precision @ loc
    cov = (b + left.item() / 2) / (a + len(data) / 2 - 1) * np.linalg.inv(precision)
    return script.case("unknown variance", lines, "law.mean(), law.covariance()", (loc, cov))


def unknown_covariance(draw):
    """The density of the rows is prior times likelihood over posterior, at any one point."""
    script, df, kappa = Script(draw), draw.randint(6, 9), draw.randint(1, 4)
    n, d = script.size(2), script.size(2)
    (Y, rows), (m, centre), (P, scale) = script.matrix(n, d), script.matrix(d), script.matrix(d, d, True)
    law, cov = draw.choice([(f"InverseWishart({df}, {P})", "W"), (f"Wishart({df}, {P}**-1)", "W**-1")])
    lines = [
        f"S = joint(W={law}, c=lambda W: MultivariateNormal({m}, {cov} / {kappa}), "
        f"rows=lambda c, W: MultivariateNormal(c, {cov}) ** {n})",
        f"law = given(S, rows={Y}).c.law().subs(at)",
        f"height = S.rows.law().subs(at).log_density({rows.tolist()})",
    ]
    count, centre, one = len(rows), centre.ravel(), np.eye(len(centre))
    loc = (kappa * centre + rows.sum(axis=0)) / (kappa + count)
    new = scale + rows.T @ rows + kappa * np.outer(centre, centre) - (kappa + count) * np.outer(loc, loc)
    normal = stats.multivariate_normal.logpdf
    top = (
        stats.invwishart.logpdf(one, df, scale)
        + normal(loc, centre, one / kappa)
        + normal(rows, loc, one).sum()
    )
    bottom = stats.invwishart.logpdf(one, df + count, new) + normal(loc, loc, one / (kappa + count))
    want = loc, new / (kappa + count) / (df + count - len(one) - 1), top - bottom
    return script.case("unknown covariance", lines, "law.mean(), law.covariance(), height", want)


#: Two ways to write one matrix, in a tall or wide X and square A, B and N.
IDENTITIES = [
    ("(A**-1 + X.T*N**-1*X)**-1", "A - A*X.T*(X*A*X.T + N)**-1*X*A"),
    ("(A**-1 + X.T*N**-1*X)**-1*X.T*N**-1", "A*X.T*(X*A*X.T + N)**-1"),
    ("(A**-1 + B**-1)**-1", "B*(A + B)**-1*A"),
    ("A**-1 - B**-1", "A**-1*(B - A)*B**-1"),
    ("(A + A*B**-1*A)**-1 + (A + B)**-1", "A**-1"),
    ("(X*A*B).T", "B.T*A.T*X.T"),
]


def identity(draw):
    """A true identity, perhaps with one square factor transposed or replaced."""
    left, right = draw.choice(IDENTITIES)
    if draw.random() < 0.6:
        i = draw.choice([i for i, letter in enumerate(right) if letter in "AB"])
        right = right[:i] + draw.choice(["A.T", "B.T", "A", "B"]) + right[i + 1 :]
    rng = np.random.default_rng(draw.randint(0, 10**6))
    shapes = {"A": "dd", "B": "dd", "N": "nn", "X": "nd"}
    arrays = {
        name: _Array(rng.normal(size=[{"d": 3, "n": 4}[s] for s in shape])) for name, shape in shapes.items()
    }
    truth = np.allclose(*(eval(side, arrays).entries for side in (left, right)), atol=1e-7)
    lines = ["n, d = sp.symbols('n d', integer=True, positive=True)"]
    lines += [f"{name} = sp.MatrixSymbol('{name}', {', '.join(shape)})" for name, shape in shapes.items()]
    source = ", ".join(map(repr, [*lines, f"f = lambda: equal({left}, {right})"]))
    return Case("matrix identity", f"defined({source})()", bool(truth))


class _Array:
    """An array with SymPy's notation for products and inverses."""

    def __init__(self, entries):
        self.entries = entries

    T = property(lambda self: _Array(self.entries.T))

    def __add__(self, other):
        return _Array(self.entries + other.entries)

    def __sub__(self, other):
        return _Array(self.entries - other.entries)

    def __mul__(self, other):
        return _Array(self.entries @ other.entries)

    def __pow__(self, power):
        return _Array(np.linalg.matrix_power(self.entries, power))


QUESTIONS = [linear_network, unknown_variance, linear_network, unknown_covariance, identity]
