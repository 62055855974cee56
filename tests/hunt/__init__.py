"""Random questions, each answered by the library and by a route that does not go through it."""
