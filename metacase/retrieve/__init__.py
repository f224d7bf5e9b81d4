"""Retrieve and reuse: rank the candidates by how they did on similar case bases."""
