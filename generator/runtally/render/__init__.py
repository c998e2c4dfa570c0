"""Lays views out as HTML, Markdown, terminal text, JSON and CSV."""
