"""Scores, agreement and significance. The reference always comes before the estimate."""
