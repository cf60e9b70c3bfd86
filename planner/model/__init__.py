"""UA-NWM (arXiv 2608.05597). Attribute names follow the keys of the authors' checkpoint."""
