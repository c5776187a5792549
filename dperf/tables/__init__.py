"""Files as tables of named columns, and the names and words that give columns their roles."""
