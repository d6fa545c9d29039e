"""Graph Studio: a visual editor and durable engine for agent graphs."""
