"""The pages of evals: their list, and one eval with two of its experiments compared."""
