"""Model providers, the tool loop and prices."""
