"""Graph files: from their text to the graph model, and back."""
