"""New files of patients and outcomes: their intake, and the watch over them."""
