"""One module for each comparison, or family of them."""
