"""Language models and embedders, behind small interfaces."""
