"""What every layer needs: errors, verdicts, provenance, ranked rules, the budget of work, and text."""
