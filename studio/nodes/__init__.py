"""What each kind of work node does."""
