"""Encoding, K-modes clusters, PCA, and the menu that holds them for one training set."""
