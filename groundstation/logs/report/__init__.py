"""One self-contained page that explains a flight."""
