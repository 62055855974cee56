"""∫ f over a piece: in closed form one variable at a time, with quadrature for what is left."""
