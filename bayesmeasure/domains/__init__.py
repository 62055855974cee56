"""Points, the containers that users keep them in, and users' functions of them."""
