"""The routes on the app port, which are the same beside either front end."""
