"""Reading each format of list as headings and rows."""
