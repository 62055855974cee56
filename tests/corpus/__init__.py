"""True inequalities of probability, statistics and information theory, each with false neighbours.

Run them all from the `tests` folder with ``python -m corpus``, or some with ``python -m corpus pinsker``.
"""
