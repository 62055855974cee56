"""SymPy's own integrator as the last resort. It runs under a deadline, and its answer is checked."""

from bayesmeasure.integration.closed_form.fallback.checked import last_resort

__all__ = ["last_resort"]
