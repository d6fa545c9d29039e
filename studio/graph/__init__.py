"""What a graph is: its model, its file, expressions, checks and edits."""
