"""Records in and out, workers and the error policy, written once for all commands."""
