"""What each observed value may have been computed from, read from the code that ran."""
