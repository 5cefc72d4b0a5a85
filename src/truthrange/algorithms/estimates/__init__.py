"""What an algorithm may return, as its task's type: for the judges, and for the chain's stages."""
