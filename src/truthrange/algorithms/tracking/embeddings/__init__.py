"""Manifold learners as scikit-learn transformers. `named.Embedding` gives any of them by name."""
