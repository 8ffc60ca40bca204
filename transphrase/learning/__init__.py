"""Everything that needs torch: networks, losses, the training loop and export."""
