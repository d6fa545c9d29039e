"""The pages of batches: their list, a new one, and one batch with its rows."""
