"""What an answer leaves behind: its line in the decision log, and its trace."""
