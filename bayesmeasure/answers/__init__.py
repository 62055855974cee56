"""From an expression to what a user gets, and whether two expressions agree."""
