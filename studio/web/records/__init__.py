"""Records on a page: a form that is drawn from a JSON Schema, and values laid out for reading."""
