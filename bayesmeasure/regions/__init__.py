"""Sets given by constraints: what follows from them, solving them, and the piece that lives on one."""
