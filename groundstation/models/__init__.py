"""This laptop's models. Only `installing` needs torch."""
