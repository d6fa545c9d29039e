"""The database: threads, their journals, leases and the cost ledger."""
