"""Video as 16×16×16 patches: the front end, and classifiers of dynamic textures."""
