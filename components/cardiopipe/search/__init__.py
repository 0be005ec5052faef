"""Feature selection and tuning, with Optuna."""
