"""The model repository: its files, their weights, and the versions loaded from them."""
