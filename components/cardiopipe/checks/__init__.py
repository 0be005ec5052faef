"""What would inflate or reverse a model's scores, found before anything is trained."""
