"""Starting, watching and talking to child processes."""
