"""How a graph runs. Knows nothing of models, SQL or the screen."""
