"""Finding scenarios, algorithms and judges, and telling when their code has changed."""
