"""Models at providers: reaching them, shaping their requests and reading their replies."""
