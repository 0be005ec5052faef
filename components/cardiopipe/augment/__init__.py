"""Synthetic patients: the conditional GAN, SMOTE, and scores of their fidelity and privacy."""
