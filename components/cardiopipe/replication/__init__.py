"""Each paper's claims, beside its own protocol rerun and the honest figure. No model made here is kept."""
