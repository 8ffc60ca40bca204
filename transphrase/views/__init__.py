"""Ways to look at records: in a terminal, as a picture, or as a page."""
