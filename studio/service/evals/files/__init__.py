"""Eval files, `NAME.eval.yaml`: finding, reading, checking and editing them."""
