"""The rules of the games, their vector form, and rendering."""
